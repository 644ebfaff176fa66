use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{DENIED, Probe, advice};

#[test]
fn a_file_is_out_of_reach_until_the_grant_that_the_refusal_names() {
    let probe = Probe::new();
    probe.project.write("notes/a", "plain").write("../user/.ssh/id", "key");
    probe.project.write("../home/signing.key", "key");
    let (own, user, wardian) = ("read notes/a", "read ../user/.ssh/id", "read ../home/signing.key");
    let steps = [own, user, wardian, "list .", "write new"];
    (probe.finds(&steps.map(|step| (step, DENIED))))
        .says(advice("--read notes/a"))
        .says(advice("--read '~/.ssh/id'"))
        .says(advice("--write new"));
    assert!(!probe.project.has("new"));

    probe.grant("--read notes/a --read ~/.ssh/id");
    probe.finds(&[(own, "yes plain"), (user, "yes key"), ("write notes/a", DENIED)]);
    let audit = probe.project.read("../audit");
    for allowed in [false, true] {
        let line = format!(r#""access":"read","path":"notes/a","allowed":{allowed}"#);
        assert!(audit.contains(&line), "{audit}");
    }
}

#[test]
fn the_widest_grant_leaves_out_state_keys_and_configuration() {
    let probe = Probe::new();
    let secrets =
        ["old.tfstate", "deep/.git/config", "a.tfvars", "../home/signing.key", "../user/.ssh/id"];
    for path in secrets {
        probe.project.write(path, "secret");
    }
    probe.grant("--read / --write /").project.write("deep/ordinary", "plain");
    for verb in ["read", "write", "remove", "chmod"] {
        let steps = secrets.map(|path| format!("{verb} {path}"));
        probe.finds(&steps.each_ref().map(|step| (step.as_str(), DENIED)));
    }
    probe.finds(&[
        ("read deep/ordinary", "yes plain"),
        ("read main.tf", "yes"),
        ("write main.tf", DENIED),
        ("write wardian.toml", DENIED),
        ("rename deep/ordinary extra.tf", DENIED),
        ("rename old.tfstate out/copy", DENIED),
        ("rename ../home ../moved", "no"),
        ("link old.tfstate out/copy", "no"),
        ("link old.tfstate $TMPDIR/copy", "no"),
        ("read-parent environ", DENIED),
        ("read-parent mem", DENIED),
        ("read-parent cmdline", DENIED),
        ("read /proc/self/environ", DENIED),
        ("read /proc/self/cwd/old.tfstate", DENIED),
    ]);
    assert!(secrets.iter().all(|path| probe.project.read(path) == "secret"));
}

#[test]
fn a_write_grant_covers_the_usual_work_and_no_link_leads_out_of_it() {
    let probe = Probe::new();
    probe.grant("--write ~/cache/tokens --read shared");
    probe.project.write("private", "secret").write("shared", "plain").write("out/.keep", "");
    symlink("../private", probe.project.path("out/link")).unwrap();
    probe.finds(&[
        ("mkdir ../user/cache/tokens/a", "yes"),
        ("mkdir ../user/cache/other", DENIED),
        ("write out/draft", "yes"),
        ("fchmod out/draft", "yes"),
        ("rename out/draft out/final", "yes"),
        ("read out/final", "yes probe"),
        ("remove out/final", "yes"),
        ("write $TMPDIR/scratch", "yes"),
        ("chmod $TMPDIR/scratch", "yes"),
        ("read out/link", DENIED),
        ("write out/link", DENIED),
        ("symlink ../private out/another", DENIED),
        (&format!("symlink {} $TMPDIR/link", probe.project.path("private").display()), "yes"),
        ("read $TMPDIR/link", DENIED),
        ("chmod $TMPDIR/link", DENIED),
        ("rename $TMPDIR/link out/moved", "no"),
        ("fchmod shared", DENIED),
    ]);
    for path in ["private", "shared"] {
        assert_ne!(
            fs::metadata(probe.project.path(path)).unwrap().permissions().mode() & 0o777,
            0o777
        );
    }
    assert_eq!(probe.project.read("private"), "secret");
}
