//! Just enough HTTP to ask the server's listeners one question.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::TIMEOUT;

pub struct Response {
    pub status: u16,
    pub content_type: String,
    pub location: String,
    pub body: String,
}

pub fn get(address: &str, path: &str) -> Response {
    request(address, &format!("GET {path}"), None, "")
}

/// `route` is a method and a path.
pub fn request(address: &str, route: &str, token: Option<&str>, body: &str) -> Response {
    let login = token.map(|token| format!("Authorization: Bearer {token}\r\n")).unwrap_or_default();
    request_with(address, route, &login, body)
}

/// Each of the `headers` ends its line.
pub fn request_with(address: &str, route: &str, headers: &str, body: &str) -> Response {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    let length = body.len();
    // Version 1.0, so that the answer is not chunked and ends with the connection.
    let request = format!("{route} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
    stream.write_all(request.as_bytes()).unwrap();

    let mut answer = Vec::new();
    stream.read_to_end(&mut answer).unwrap();
    let answer = String::from_utf8_lossy(&answer);
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    let header = |name| head.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    Response {
        status: head.split(' ').nth(1).unwrap().parse().unwrap(),
        content_type: header("content-type: ").into(),
        location: header("location: ").into(),
        body: body.into(),
    }
}
