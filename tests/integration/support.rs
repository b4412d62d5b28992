use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

pub const KEY: &str = "0123456789abcdef0123456789abcdef";
pub const PLANTED: &str = "planted@corp.test";
pub const PEOPLE: &str = "id,email,plan\n007,planted@corp.test,pro\n008,other@corp.test,free\n";
pub const REDACTED: &str = "id,email,plan\n007,<EMAIL_ADDRESS>,pro\n008,<EMAIL_ADDRESS>,free\n";

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder that the binary runs in.
pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// Checks the exit code, and that the log says this and gives away no value.
    #[track_caller]
    pub fn ends(self, code: i32, saying: &str) -> Self {
        assert!(
            self.code == code
                && self.stderr.contains(saying)
                && !self.stderr.contains("corp.test")
                && !self.stderr.contains(KEY),
            "{self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn ok(self) -> String {
        self.ends(0, "").stdout
    }
}

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| sandbox.write(name, content));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file under a folder, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display()));
        let mut files: Vec<_> =
            entries.flat_map(|name| if self.path(&name).is_dir() { self.list(&name) } else { vec![name] }).collect();
        files.sort();
        files
    }

    /// The arguments are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scrubline"));
        let endpoint = std::env::var("SCRUBLINE_TEST_ENDPOINT").unwrap_or("http://127.0.0.1:9".into());
        command.args(arguments.split(' ')).current_dir(self.0.path()).env_remove("SCRUBLINE_KEY_FILE").envs([
            ("SCRUBLINE_KEY", KEY),
            ("SCRUBLINE_LOG", "trace"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ENDPOINT_URL", &endpoint),
        ]);
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    pub fn run_on(&self, arguments: &str, input: &str) -> Ran {
        self.write(".stdin", input);
        Ran::of(self.command(arguments).stdin(std::fs::File::open(self.path(".stdin")).unwrap()))
    }

    /// Starts `run` with a status server, and waits until that listens.
    pub fn serve(&self, arguments: &str) -> Service {
        let mut child =
            self.command(&format!("{arguments} --listen 127.0.0.1:0")).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = lines.find_map(|line| Some(line.split_once("address=")?.1.to_owned())).unwrap();
        std::thread::spawn(move || lines.for_each(drop));
        Service { child, address }
    }
}

pub struct Service {
    child: Child,
    address: String,
}

impl Service {
    /// The whole response to a request such as `GET /`.
    pub fn ask(&self, request: &str) -> String {
        let (mut stream, mut response) = (std::net::TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(format!("{request} HTTP/1.1\r\nhost: x\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    pub fn terminate(&self) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), rustix::process::Signal::TERM)
            .unwrap();
    }

    /// Sends SIGTERM, and gives the exit code.
    pub fn stop(mut self) -> Option<i32> {
        self.terminate();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _already_ended = self.child.kill();
    }
}

/// A server on loopback. `answer` gets each request's head and body, and leaves it hanging by giving nothing.
/// Gives the server's URL and the heads that it gets.
pub fn listen(
    mut answer: impl FnMut(&str, &str) -> Option<String> + Send + 'static,
) -> (String, mpsc::Receiver<String>) {
    let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut hanging = Vec::new();
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            stream.read_exact(&mut body).unwrap();
            let head = head.join("\n");
            let _nobody_asks = sender.send(head.clone());
            match answer(&head, str::from_utf8(&body).unwrap()) {
                Some(response) => stream.get_mut().write_all(response.as_bytes()).unwrap(),
                None => hanging.push(stream),
            }
        }
    });
    (url, heads)
}

/// `head` is a status, and any header lines after it.
pub fn response(head: &str, body: &str) -> String {
    format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// From the folder `in` to the folder `out`, with further settings for the sink.
pub fn folder_pipeline(sink: &str, model: &str) -> String {
    format!(
        "version: 1\nsources: [{{name: in, type: local, config: {{path: in, settle_ms: 0}}}}]\n\
         sinks: [{{name: out, type: local, config: {{path: out, {sink}}}}}]\n\
         connectors: [{{name: c, source: in, sink: out, model: {model}}}]\n"
    )
}
