//! Headless Chromium, driven through its DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Chromium takes commands on descriptor 3 and answers on 4.
const LAUNCH: &str = r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>"$0/log""#;
const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    profile: TempDir,
    session: Option<Value>,
    sent: u64,
    /// What the browser has logged against the pages, such as breaches of their security policy.
    pub complaints: Vec<String>,
}

impl Browser {
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH]).arg(profile.path()).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        // As root it does not start otherwise.
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser =
            Self { process, answers, profile, session: None, sent: 0, complaints: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.call("Log.enable", json!({}));
        browser.emulate(1280, "light");
        browser
    }

    /// The result, which is null if the command fails, as it may while a page is being replaced.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut command = json!({"id": self.sent, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{command}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            let log = || fs::read_to_string(self.profile.path().join("log")).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has stopped: {}", log());
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.sent {
                return message["result"].take();
            }
            let entry = &message["params"]["entry"];
            if entry["level"] == "error" && entry["source"] != "network" {
                self.complaints.push(entry["text"].to_string());
            }
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    /// `scheme` is `light` or `dark`.
    pub fn emulate(&mut self, width: u32, scheme: &str) {
        let size = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features);
    }

    /// Does something that leads to another page, and waits for that page.
    #[track_caller]
    fn navigate(&mut self, action: impl FnOnce(&mut Self)) -> &mut Self {
        self.evaluate("window.isOld = true");
        action(self);
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.evaluate("!window.isOld && document.readyState == 'complete'") != true {
            assert!(Instant::now() < deadline, "no page came after: {}", self.text());
            thread::sleep(Duration::from_millis(20));
        }
        self
    }

    #[track_caller]
    pub fn open(&mut self, url: &str) -> &mut Self {
        self.navigate(|browser| drop(browser.call("Page.navigate", json!({"url": url}))))
    }

    #[track_caller]
    pub fn focus(&mut self, selector: &str) -> &mut Self {
        let script = format!(
            "{{ const it = document.querySelector({}); it.focus(); it == document.activeElement }}",
            json!(selector)
        );
        assert_eq!(self.evaluate(&script), true, "cannot focus {selector} in: {}", self.text());
        self
    }

    /// Types into what has the focus. In a `select`, that picks the option which starts so.
    pub fn keys(&mut self, text: &str) -> &mut Self {
        for key in text.chars() {
            self.call("Input.dispatchKeyEvent", json!({"type": "char", "text": key}));
        }
        self
    }

    /// Presses Enter, and waits for the next page.
    #[track_caller]
    pub fn enter(&mut self) -> &mut Self {
        self.navigate(|browser| {
            let key = json!({"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13});
            browser.call("Input.dispatchKeyEvent", key);
        })
    }

    pub fn text(&mut self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn shows(&mut self, part: &str) -> &mut Self {
        let text = self.text();
        assert!(text.contains(part), "{part:?} is not in: {text}");
        self
    }

    pub fn screenshot(&mut self, file: &Path) {
        let clip =
            "({x: 0, y: 0, scale: 1, width: innerWidth, height: document.body.scrollHeight})";
        let params = json!({"clip": self.evaluate(clip), "captureBeyondViewport": true});
        let image = self.call("Page.captureScreenshot", params);
        fs::write(file, BASE64_STANDARD.decode(image["data"].as_str().unwrap()).unwrap()).unwrap();
    }
}

impl Drop for Browser {
    /// Waiting closes the pipe, which ends Chromium.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
