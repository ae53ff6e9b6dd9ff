//! A pooler in transaction mode, which lends a client a server process for one transaction at a time.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use zonecast_persistence::StoreError;

use super::server::{Database, connect};

/// Reads a message that has `tag_bytes` before its length.
fn message(from: &mut TcpStream, tag_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; tag_bytes + 4];
    from.read_exact(&mut bytes)?;
    let length = u32::from_be_bytes(bytes[tag_bytes..].try_into().unwrap());
    from.take(u64::from(length) - 4).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads messages up to one that has any of `tags`.
fn batch(from: &mut TcpStream, tags: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let next = message(from, 1)?;
        bytes.extend(&next);
        if tags.contains(&next[0]) {
            return Ok(bytes);
        }
    }
}

/// Each client adds a server process to the pool. Returns the pooler's address.
fn pooler(server: &'static str, takes_turns: bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = move |mut client: TcpStream, pool: &Mutex<VecDeque<TcpStream>>| -> io::Result<()> {
        let mut own = TcpStream::connect(server)?;
        own.write_all(&message(&mut client, 0)?)?;
        let greeting = batch(&mut own, b"Z")?;
        pool.lock().unwrap().push_back(own);
        client.write_all(&greeting)?;
        loop {
            let request = batch(&mut client, b"QS")?;
            let mut pool = pool.lock().unwrap();
            pool.rotate_left(takes_turns.into());
            pool[0].write_all(&request)?;
            client.write_all(&batch(&mut pool[0], b"Z")?)?;
        }
    };
    thread::spawn(move || {
        let pool = Arc::new(Mutex::default());
        for (client, pool) in listener.incoming().flatten().map(|it| (it, pool.clone())) {
            thread::spawn(move || serve(client, &pool));
        }
    });
    address
}

#[test]
fn a_pooler_in_transaction_mode_is_refused_by_name_before_anything_is_written() {
    let database = Database::create();
    for takes_turns in [false, true] {
        let url = database.url.replace(database.address, &pooler(database.address, takes_turns));
        let error = connect(&format!("{url}?sslmode=disable")).unwrap_err();
        assert!(matches!(error, StoreError::Refused { .. }), "{error:?}");
        assert!(error.to_string().contains("pooler in transaction mode"), "{error}");
    }
    assert!(
        database.session().run("select 1 from pg_tables where schemaname = 'zonecast'").is_empty()
    );
}
