//! The servers, each on loopback and on core 0.

use std::ffi::OsStr;
use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use crate::Site;

pub struct Running {
    child: Child,
    pub url: String,
}

/// One process, tuned as its manual suggests. Only requests under `/store` are logged.
pub fn nginx(site: &Site) -> Running {
    let address = free_address();
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path temp;"));
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; events {{ worker_connections 4096; }}
        http {{
            {}
            log_format traffic '$request_length $bytes_sent';
            access_log off; log_not_found off; keepalive_requests 100000000; open_file_cache max=1000;
            server {{
                listen {address} backlog=4096; root .;
                location /store/ {{ access_log traffic.log traffic; open_file_cache off; }}
            }}
        }}",
        temporary.join(" ")
    );
    fs::write(site.path("nginx.conf"), settings).unwrap();
    let prefix = site.path("");
    start("/usr/sbin/nginx", &["-p", prefix.to_str().unwrap(), "-c", "nginx.conf", "-e", "stderr"], address)
}

pub fn veriset(site: &Site) -> Running {
    let (address, store) = (free_address(), site.path("store"));
    start(std::env::current_exe().unwrap(), &["--server", store.to_str().unwrap(), &address.to_string()], address)
}

/// A program on one core, with room for a thousand connections.
pub fn pinned(core: u32, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -n 4096 && exec taskset -c {core} \"$@\""), "sh"]).arg(program);
    command
}

fn start(program: impl AsRef<OsStr>, arguments: &[&str], address: SocketAddr) -> Running {
    let child = pinned(0, program).args(arguments).spawn().unwrap();
    let mut running = Running { child, url: format!("http://{address}") };
    while TcpStream::connect(address).is_err() {
        assert!(running.child.try_wait().unwrap().is_none(), "this benchmark needs nginx, wrk and taskset");
        std::thread::sleep(Duration::from_millis(20));
    }
    running
}

fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

impl Running {
    /// Resident memory in MiB, without mapped files, which are the page cache's.
    pub fn memory(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
