//! TLS, Unix sockets, and what is refused to be listened on.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

use super::rig::*;

#[test]
fn tls_serves_a_client_that_trusts_the_certificate() {
    let scratch = built(&budget(9));
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt -subj /CN=aura \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        Command::new("openssl")
            .args(request.split_whitespace())
            .current_dir(scratch.path(""))
            .output()
            .unwrap()
            .status
            .success()
    );
    for (certificate, key, cause) in
        [("tls.key", "tls.key", "no PEM certificate"), ("tls.crt", "tls.crt", "private key")]
    {
        let output =
            Server::command(&scratch, "0").args(["--tls-cert", certificate, "--tls-key", key]).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains(cause));
    }
    for name in ["tls.crt", "tls.key"] {
        let text = String::from_utf8(scratch.read(name)).unwrap();
        scratch.write(&format!("windows.{name}"), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    let mut server = Server::start(&scratch, &["--tls-cert", "windows.tls.crt", "--tls-key", "windows.tls.key"]);
    assert!(server.url.starts_with("https://") && server.get("/healthz").send().is_err());
    let certificate = reqwest::Certificate::from_pem(&scratch.read("tls.crt")).unwrap();
    server.client = aura_sidecar::http::blocking_client().no_proxy().tls_certs_only([certificate]).build().unwrap();
    assert_eq!(server.verdict(&pay(1, 1)), "allow");
}

#[test]
fn a_unix_socket_is_taken_over_from_a_dead_server_but_not_from_a_live_one() {
    let scratch = built(&budget(9));
    drop(Server::spawn(&mut Server::command(&scratch, "unix:aura.sock")));
    let _server = Server::spawn(&mut Server::command(&scratch, "unix:aura.sock"));
    assert_eq!(Server::command(&scratch, "unix:aura.sock").output().unwrap().status.code(), Some(2));

    let (mut stream, body) = (UnixStream::connect(scratch.path("aura.sock")).unwrap(), pay(1, 1).to_string());
    let headers =
        format!("Host: aura\r\nConnection: close\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {}", body.len());
    write!(stream, "POST /v1/events HTTP/1.1\r\n{headers}\r\n\r\n{body}").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.contains(r#""verdict":"allow""#), "{answer}");
}

#[test]
fn a_file_is_never_replaced_by_a_socket() {
    let scratch = built(&budget(9));
    assert_eq!(Server::command(&scratch, "unix:p.aura").output().unwrap().status.code(), Some(2));
    assert_eq!(scratch.read("p.aura"), budget(9).as_bytes());
}

#[test]
fn plain_http_beyond_loopback_is_refused() {
    let output = Server::command(&built(&budget(9)), "0.0.0.0:0").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("unencrypted"));
}
