//! Finding a server, trusting it, and doing without it.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use tempfile::tempdir;
use zonecast_persistence::{Store, StoreError};
use zonecast_protocol::EntityId;

use super::cluster::*;
use super::server::{Database, Server, Session, connect, until};
use crate::support::*;

#[track_caller]
fn assert_refused(url: &str, cause: &str) {
    let error = connect(url).unwrap_err();
    assert!(matches!(error, StoreError::Refused { .. }), "{url}: {error:?}");
    assert!(error.to_string().contains(cause), "{error}");
}

/// Makes `NAME.key` and `NAME.pem` in `dir`: a root's, or with `subject`, a server's from the root `ours`.
fn certify(dir: &Path, name: &str, subject: Option<&str>) {
    let mut line = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
        -subj /CN={name} -keyout {name}.key -out {name}.pem"
    );
    if let Some(subject) = subject {
        line += " -CA ours.pem -CAkey ours.key -addext basicConstraints=CA:FALSE";
        line += &format!(" -addext subjectAltName={subject}");
    }
    openssl(dir, &line);
}

fn openssl(dir: &Path, line: &str) {
    let output = Command::new("openssl").current_dir(dir).args(line.split(' ')).output();
    let output = output.expect("there is no openssl: run scripts/install-test-tools");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn each_sslmode_checks_what_it_promises() {
    let (server, dir) = (Server::start(), tempdir().unwrap());
    certify(dir.path(), "ours", None);
    certify(dir.path(), "theirs", None);
    certify(dir.path(), "right", Some("IP:127.0.0.1"));
    certify(dir.path(), "misnamed", Some("DNS:elsewhere.invalid"));
    let url = |mode: &str| format!("{}?sslmode={mode}", server.url("postgres"));
    let trusting = |mode: &str, root: &str| {
        format!("{}&sslrootcert={}/{root}.pem", url(mode), dir.path().display())
    };
    let present = |name: &str| {
        for (from, to) in [("pem", "server.crt"), ("key", "server.key")] {
            server.write(to, fs::read(dir.path().join(format!("{name}.{from}"))).unwrap());
        }
        server.configure(&["ssl = on"]);
    };
    assert_refused(&url("require"), "server does not support TLS");

    present("ours");
    connect(&url("require")).unwrap();
    assert_refused(&trusting("verify-ca", "ours"), "CaUsedAsEndEntity");

    present("misnamed");
    assert_refused(&trusting("verify-full", "ours"), "not valid for name");
    connect(&trusting("verify-ca", "ours")).unwrap();

    present("right");
    let error = connect(&url("verify-ca")).unwrap_err();
    assert!(error.to_string().contains("needs sslrootcert"), "{error}");
    for mode in ["prefer", "require", "verify-ca", "verify-full"] {
        assert_refused(&trusting(mode, "theirs"), "UnknownIssuer");
    }
    let session = Session::open(&server.url("postgres"));
    let sql = "select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid)
        where application_name like 'zonecast%'";
    for url in [url("prefer"), url("require"), trusting("verify-full", "ours")] {
        let store = connect(&url).unwrap();
        block_on(store.commit(saving(1, [record_of_size(1, 100_000)]))).unwrap();
        assert!(block_on(store.load(EntityId(1))).unwrap() == Some(record_of_size(1, 100_000)));
        assert_eq!(session.run(sql), ["t"], "{url}");
    }

    // Version 1, which is what OpenSSL up to 3.1 makes of a request with no extensions.
    openssl(dir.path(), "req -new -key right.key -subj /CN=old -out old.csr");
    openssl(dir.path(), "x509 -req -in old.csr -CA ours.pem -CAkey ours.key -days 2 -out old.pem");
    fs::copy(dir.path().join("right.key"), dir.path().join("old.key")).unwrap();
    present("old");
    let _store = connect(&url("prefer")).unwrap();
    assert_eq!(session.run(sql), ["t"]);

    server.configure(&["ssl_ecdh_curve = 'secp521r1'"]);
    assert_refused(&url("prefer"), "TLS handshake");
}

#[test]
fn the_options_in_hosting_providers_urls_are_obeyed() {
    let (server, dir) = (Server::start(), tempdir().unwrap());
    certify(dir.path(), "ours", None);
    certify(dir.path(), "db", Some("DNS:db.invalid"));
    certify(dir.path(), "bo", Some("DNS:bo.invalid"));
    for (from, to) in [("db.pem", "server.crt"), ("db.key", "server.key"), ("ours.pem", "root.crt")]
    {
        server.write(to, fs::read(dir.path().join(from)).unwrap());
    }
    let rules = "host all postgres 127.0.0.1/32 trust\nhostssl all ada 127.0.0.1/32 scram-sha-256\n\
        hostssl all bo 127.0.0.1/32 cert\n";
    server.write("pg_hba.conf", rules);
    server.configure(&["ssl = on", "ssl_ca_file = 'root.crt'"]);
    let session = Session::open(&server.url("postgres"));
    session.run("create role ada superuser login password 'hush'; create role bo superuser login");

    let (address, dir) = (&server.address, dir.path().display());
    let ada = format!("postgres://ada:hush@{address}/postgres");
    for options in [
        "sslmode=require&channel_binding=require",
        "keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5&tcp_user_timeout=9000",
        "keepalives=0&target_session_attrs=primary&load_balance_hosts=random",
        "ssl=true&gssencmode=disable&client_encoding=UTF8&sslcompression=0&sslsni=1",
    ] {
        connect(&format!("{ada}?{options}")).unwrap();
    }
    for (option, name) in [("application_name", "x"), ("fallback_application_name", "y")] {
        let _store = connect(&format!("{ada}?{option}={name}")).unwrap();
        let sql = format!(
            "select distinct usename from pg_stat_activity where application_name = '{name}'"
        );
        assert_eq!(session.run(&sql), ["ada"]);
    }
    let named = ada.replace("127.0.0.1", "db.invalid");
    connect(&format!("{named}?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={dir}/ours.pem"))
        .unwrap();

    let bo = format!("postgres://bo@{address}/postgres");
    assert_refused(&bo, "client certificate");
    connect(&format!("{bo}?sslcert={dir}/bo.pem&sslkey={dir}/bo.key")).unwrap();
}

#[test]
fn a_password_lets_one_in_and_is_never_shown() {
    let server = Server::start();
    let rules = "host all postgres 127.0.0.1/32 trust\nhost all ada 127.0.0.1/32 scram-sha-256\n";
    server.write("pg_hba.conf", rules);
    server.configure(&[]);
    Session::open(&server.url("postgres")).run("create role ada superuser login password 'hush@/'");
    let url = |form: &str| form.replace("HOST", &server.address);
    let failure = |form: &str| {
        let error = connect(&url(form)).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("hush"), "{error:?}");
        error
    };

    let right = [
        "postgres://ada:hush%40%2F@HOST/postgres",
        "postgres://ada@HOST/postgres?password=hush%40%2F",
    ];
    for form in right {
        let store = connect(&url(form)).unwrap();
        assert_eq!(store.to_string(), url("postgres://ada@HOST/postgres"));
        assert!(!format!("{store:?}").contains("hush"));
    }
    connect(&url(&format!("{}?options=-c%20work_mem=16MB", right[0]))).unwrap();
    for form in [
        "postgres://ada:hush%40%2F@HOST/postgres?channel_binding=require",
        "postgres://ada:hush@HOST/postgres",
        "postgres://ada@HOST/postgres?pass%77ord=hush",
        "postgres://ada:hush%40%2F@HOST/absent",
    ] {
        assert!(matches!(failure(form), StoreError::Refused { .. }), "{form}");
    }
    for form in [
        "mysql://ada:hush@HOST/postgres",
        "password=hush",
        "postgres://ada:hush",
        "postgres://ada:hush@hush@HOST/postgres",
        "postgres://ada:1/hush@HOST/postgres",
        "postgres://ada:1?hush@HOST/postgres",
        "postgres://ada@HOST/postgres?password=a&hush",
        "postgres://ada:hush@HOST/postgres?sslpassword=hush",
        "postgres://ada:hush@HOST/postgres?sslmode=hush",
        "postgres://ada:hush@HOST/postgres?gssencmode=require",
        "postgres://ada:hush@HOST/postgres?pgbouncer=true",
        "postgres://ada:hush@HOST/postgres?target_session_attrs=read-only",
        "postgres://ada:hush@/postgres",
    ] {
        assert!(matches!(failure(form), StoreError::BadUrl(_)), "{form}");
    }
    server.order("kill");
    for form in right {
        assert!(matches!(failure(form), StoreError::Unreachable { .. }), "{form}");
    }
}

#[test]
fn a_host_that_never_answers_is_passed_over_or_given_up_on() {
    let (database, silent) = (Database::create(), TcpListener::bind("127.0.0.1:0").unwrap());
    let silent = silent.local_addr().unwrap().to_string();
    let both = database.url.replace('@', &format!("@{silent},"));
    let since = Instant::now();
    connect(&format!("{both}?connect_timeout=30")).unwrap();
    assert!(since.elapsed().as_secs() < 30);

    let alone = database.url.replace(database.address, &silent);
    let error = connect(&format!("{alone}?connect_timeout=1")).unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("no answer in 1s"), "{error}");
}

#[test]
fn calls_fail_for_now_while_the_server_is_down_and_work_once_it_is_back() {
    let server = Server::start();
    let store = connect(&server.url("postgres")).unwrap();
    set_up(&store);
    let mut world = World::join(&store);
    world.take_over(100);
    for (gold, end) in [(1, "kill"), (2, "stop")] {
        world.save(gold).unwrap();
        server.order(end);
        for error in [
            world.save(0).err(),
            world.claim(&[]).err(),
            world.rejoin(&store).err(),
            block_on(store.load(EntityId(1))).err(),
            block_on(store.cluster_state()).err(),
            block_on(store.lock_for_setup(FINGERPRINT)).err(),
            store.cut().next().unwrap().err(),
        ] {
            assert!(matches!(error, Some(StoreError::Unreachable { .. })), "{end}: {error:?}");
        }
        server.order("start");
        assert_eq!(block_on(store.load(EntityId(1))).unwrap(), Some(record(1, gold)));
        world = world.rejoin(&store).unwrap();
        world.take_over(gold);
    }
}

#[test]
fn a_url_of_several_hosts_follows_the_primary_and_loses_nothing_acknowledged() {
    let primary = Server::start();
    let standby = primary.standby();
    assert!(connect(&standby.url("postgres")).unwrap_err().is_transient());
    let url = format!("postgres://postgres@{},{}/postgres", standby.address, primary.address);
    let store = connect(&url).unwrap();
    set_up(&store);
    let world = World::join(&store);
    world.take_over(100);
    world.save(5).unwrap();

    primary.order("kill");
    assert!(world.save(0).unwrap_err().is_transient());
    assert!(world.rejoin(&store).unwrap_err().is_transient());
    standby.order("promote");
    let world = world.rejoin(&store).unwrap();
    world.take_over(5);
    world.save(6).unwrap();
}

#[test]
fn a_commit_that_the_standby_lacks_is_not_acknowledged() {
    let server = Server::start();
    let (store, session) =
        (connect(&server.url("postgres")).unwrap(), Session::open(&server.url("postgres")));
    set_up(&store);
    // The store has to overrule this.
    server.configure(&["synchronous_commit = off"]);
    let world = World::join(&store);
    world.take_over(100);
    server.configure(&["synchronous_standby_names = 'absent'"]);
    thread::scope(|scope| {
        // The setting takes a moment to reach commits. A cancelled wait then reports success.
        let saver = scope.spawn(|| (0..1_000).find_map(|gold| world.save(gold).err()));
        let waiting =
            "from pg_stat_activity where wait_event = 'SyncRep' and application_name <> ''";
        until("a commit waits", || !session.run(&format!("select 1 {waiting}")).is_empty());
        world.claim(&[]).expect("a heartbeat waits for no standby");
        session.run(&format!("select pg_cancel_backend(pid) {waiting}"));
        assert!(saver.join().unwrap().unwrap().is_transient());
    });
}
