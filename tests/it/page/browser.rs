//! Drives a headless Chromium through its DevTools protocol, on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Project, eventually};

/// Chromium wants the protocol on descriptors 3 and 4. No name resolves, so it reaches only loopback.
const START: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
    --no-proxy-server --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --user-data-dir=profile --remote-debugging-pipe 3<&0 4>&1 </dev/null >browser.log 2>&1";

pub(crate) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    /// All that the page has reported unasked.
    pub(crate) events: Vec<Value>,
}

impl Browser {
    pub(crate) fn open(project: &Project, file: &str) -> Self {
        let mut browser = Self::start(project);
        browser.go(&format!("file://{}", project.path(file).display()));
        browser
    }

    pub(crate) fn start(project: &Project) -> Self {
        let mut command = project.program("sh");
        command.args(["-c", START]).env("HOME", project.path(""));
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            answers,
            session: Value::Null,
            calls: 0,
            events: Vec::new(),
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Log", "Network", "Page", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280);
        browser
    }

    pub(crate) fn go(&mut self, url: &str) {
        self.leave(|it| drop(it.call("Page.navigate", json!({"url": url}))));
    }

    /// Presses Enter on a link or a button, once the page has it, and waits for the next page.
    pub(crate) fn choose(&mut self, selector: &str) {
        let element = format!("document.querySelector({})", json!(selector));
        self.until(&format!(
            "({element}?.focus(), document.activeElement === {element})"
        ));
        self.leave(|it| it.press("Enter"));
    }

    fn leave(&mut self, how: impl FnOnce(&mut Self)) {
        let earlier = self.events.len();
        how(self);
        eventually("the next page loads", || {
            // Events are read along with the answer to a call.
            self.call("Runtime.getIsolateId", json!({}));
            self.events[earlier..]
                .iter()
                .any(|it| it["method"] == "Page.loadEventFired")
        });
    }

    /// Waits until the expression is true. A failure shows what the page said.
    #[track_caller]
    pub(crate) fn until(&mut self, expression: &str) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while self.value(expression) != true {
            assert!(
                Instant::now() < deadline,
                "never true: {expression}\n{}",
                self.text("body")
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Waits until the element shows each of these words.
    #[track_caller]
    pub(crate) fn sees(&mut self, selector: &str, words: &[&str]) {
        let (selector, words) = (json!(selector), json!(words));
        self.until(&format!(
            "{words}.every(it => document.querySelector({selector})?.innerText.includes(it))"
        ));
    }

    /// What the elements show, a line for each.
    pub(crate) fn text(&mut self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let text = self.value(&format!("{all}.map(it => it.innerText).join('\\n')"));
        text.as_str().unwrap().to_owned()
    }

    pub(crate) fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        self.process
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{call}\0").as_bytes())
            .unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(
                bytes.pop(),
                Some(0),
                "chromium has ended; scripts/install-tools installs it"
            );
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub(crate) fn value(&mut self, expression: &str) -> Value {
        let mut answer = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "returnByValue": true}),
        );
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    pub(crate) fn resize(&mut self, width: u32) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// Presses `Tab`, `Enter` or `Escape`, or types any other text.
    pub(crate) fn press(&mut self, keys: &str) {
        let presses = match keys {
            "Tab" => vec![json!({"key": keys, "windowsVirtualKeyCode": 9})],
            "Enter" => vec![json!({"key": keys, "windowsVirtualKeyCode": 13, "text": "\r"})],
            "Escape" => vec![json!({"key": keys, "windowsVirtualKeyCode": 27})],
            _ => keys
                .chars()
                .map(|key| json!({"key": key, "text": key}))
                .collect(),
        };
        for mut press in presses {
            for stroke in ["keyDown", "keyUp"] {
                press["type"] = stroke.into();
                self.call("Input.dispatchKeyEvent", press.clone());
            }
        }
    }

    /// Presses Tab until the element that `selector` names has the focus.
    pub(crate) fn tab_to(&mut self, selector: &str) {
        let has_focus = format!("document.activeElement.matches({})", json!(selector));
        for _ in 0..60 {
            self.press("Tab");
            if self.value(&has_focus) == true {
                return;
            }
        }
        panic!("Tab never reaches {selector}");
    }
}

impl Drop for Browser {
    /// Chromium ends, with its helper processes, when its pipe is closed.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = std::io::copy(&mut self.answers, &mut std::io::sink());
        let _ = self.process.wait();
    }
}
