//! A server on loopback that demands TLS and a password.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use aura_engine::Store;

use super::Cluster;

fn certify(folder: &Path, name: &str, options: &str) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    let command = format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.crt {options}");
    let output = Command::new("openssl").args(command.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn each_mode_checks_what_libpq_checks() {
    let keys = tempfile::tempdir().unwrap();
    certify(keys.path(), "authority", "");
    certify(keys.path(), "stranger", "");
    let leaf =
        "-CA authority.crt -CAkey authority.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    certify(keys.path(), "server", leaf);
    let [certificate, key] = ["server.crt", "server.key"].map(|name| fs::read(keys.path().join(name)).unwrap());
    let access = b"local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n";
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let files = [("server.crt", &*certificate), ("server.key", &*key), ("pg_hba.conf", access)];
    let server = Cluster::with_files(port, "ssl = on\nlisten_addresses = '127.0.0.1'", &files);
    server.sql(&server.database(), "ALTER ROLE aura PASSWORD 'hunter@2'");

    let open = |password: &str, host: &str, options: &str| {
        let options = options.replace("sslrootcert=", &format!("sslrootcert={}/", keys.path().display()));
        let store = Store::open(&format!("postgres://aura:{password}@{host}:{port}/postgres?{options}"));
        let outcome = store.and_then(|store| store.ping().map(|()| format!("opened {store:?}")));
        outcome.unwrap_or_else(|error| format!("{error} {error:?}"))
    };
    for (host, options, expected) in [
        ("127.0.0.1", "", "opened"),
        ("127.0.0.1", "sslmode=require&channel_binding=require", "opened"),
        ("127.0.0.1", "sslmode=disable", "no encryption"),
        ("localhost", "sslmode=verify-full", "UnknownIssuer"),
        ("localhost", "sslrootcert=authority.crt", "opened"),
        ("localhost", "sslrootcert=stranger.crt", "UnknownIssuer"),
        ("127.0.0.1", "sslrootcert=authority.crt", "not valid for name"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=authority.crt", "opened"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=stranger.crt", "UnknownIssuer"),
        ("127.0.0.1", "sslmode=require&sslrootcert=stranger.crt", "UnknownIssuer"),
        ("127.0.0.1", "sslmode=verify-ca", "need `sslmode=verify-full`"),
        ("127.0.0.1", "sslrootcert=server.key", "has no certificate of an authority"),
        ("127.0.0.1", "sslrootcert=absent.crt", "cannot read"),
    ] {
        let outcome = open("hunter%402", host, options);
        assert!(outcome.contains(expected) && !outcome.contains("hunter"), "{host} {options}: {outcome}");
    }
    let outcome = open("hunter3", "127.0.0.1", "");
    assert!(outcome.contains("password authentication failed") && !outcome.contains("hunter"), "{outcome}");
}
