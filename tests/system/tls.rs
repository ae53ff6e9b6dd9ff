//! The client port with a certificate. Browsers are tested in `tests/browser`.

use std::process::Command;

use crate::harness::{Process, Site};

fn certify(site: &Site, name: &str) {
    let request = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
         -out {name}.crt -keyout {name}.key"
    );
    let made = Command::new("openssl").args(request.split(' ')).current_dir(site.path("")).output();
    assert!(made.expect("the openssl command is installed").status.success());
}

#[test]
fn bots_play_over_tls_if_they_trust_the_certificate() {
    let site = Site::new();
    ["ours", "theirs"].into_iter().for_each(|name| certify(&site, name));
    let settings = "--set tls.certificate=ours.crt --set tls.key=ours.key";
    let mut server = site.run(&format!("serve --map blank:20 {settings}"));
    let page = server.wait_for("Play at ");
    assert!(page.starts_with("https://"));
    let bots = |trusted| {
        let mut command =
            site.command(&format!("bots --url {page} --count 3 --seconds 1 --warmup 0 --json"));
        Process::spawn(command.env("SSL_CERT_FILE", trusted).env_remove("SSL_CERT_DIR"))
    };
    assert_eq!(bots("ours.crt").succeeds().json()["neighbours"], 2.0);
    bots("theirs.crt").fails_naming(&["certificate"]);
}

#[test]
fn a_certificate_that_cannot_work_stops_the_start_and_its_key_is_never_shown() {
    let site = Site::new();
    ["a", "b"].into_iter().for_each(|name| certify(&site, name));
    let key = std::fs::read_to_string(site.path("a.key")).unwrap();
    for (files, words) in [
        ("tls.certificate=a.crt", ["tls.key", "together"]),
        ("tls.certificate=no.crt --set tls.key=a.key", ["no.crt", "cannot read"]),
        ("tls.certificate=a.key --set tls.key=a.crt", ["a.key", "not a PEM certificate"]),
        ("tls.certificate=a.crt --set tls.key=a.crt", ["a.crt", "private key"]),
        ("tls.certificate=b.crt --set tls.key=a.key", ["b.crt", "together"]),
    ] {
        let log = site.run(&format!("serve --set {files}")).fails_naming(&words).log();
        assert!(!log.contains(key.lines().nth(1).unwrap()));
    }
    assert!(!site.path("data").exists());
}
