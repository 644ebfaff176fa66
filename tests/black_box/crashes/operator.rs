//! Someone who knows nothing but what Wardian prints and what the API shows, and does as told.

use wardian_tests::Run;

use super::site::{APPLY, BLOCKS, Site};

/// The words of the advised command that starts so.
fn advised(run: &Run, start: &str) -> Option<Vec<String>> {
    let line = lines(run).find(|line| line.starts_with(&format!("wardian {start} ")))?;
    Some(shlex::split(line).unwrap().split_off(1))
}

fn lines(run: &Run) -> impl Iterator<Item = &str> {
    run.stderr.lines().chain(run.stdout.lines()).map(|line| line.trim_start_matches('│').trim())
}

/// Each create that is named as unresolved, and the rest of its line.
pub fn suspects(run: &Run) -> Vec<(&str, &str)> {
    let list = lines(run).skip_while(|line| !line.starts_with("Wardian may have created"));
    let list = list.take_while(|line| !line.starts_with("Look for each"));
    let list = list.filter(|line| line.starts_with("rest_object."));
    list.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
}

impl Site {
    /// Runs a command, after releasing a dead run's lock if it says to.
    pub fn run_past_lock(&self, args: &[String]) -> Run {
        let run = self.run(args);
        let Some(unlock) = advised(&run, "force-unlock") else { return run };
        Run::with_input(&mut self.command(unlock), "yes\n").exits(0);
        self.run(args)
    }

    /// Follows the advice of a run that went wrong, and then that of `plan`. Returns how many
    /// objects had to be imported.
    pub fn repair(&self, failed: &Run) -> usize {
        if let Some(push) = advised(failed, "state push").filter(|it| self.project.has(&it[2])) {
            let pushed = self.run_past_lock(&push);
            if pushed.code != Some(0) {
                pushed.says("Another run has written the state");
            }
            std::fs::remove_file(self.project.path(&push[2])).unwrap();
        }
        let plan = self.run_past_lock(&["plan".into()]).exits(0);
        let (suspects, known, things) = (suspects(&plan), self.ids_in_state(), self.things());
        for (id, owner) in &things {
            let is_named = suspects.iter().any(|(address, _)| address == owner);
            assert!(known.contains(id) || is_named, "{id} of {owner} is lost:\n{failed}\n{plan}");
        }
        let (mut imports, mut absent) = (0, vec!["state", "dismiss"]);
        for (address, besides) in suspects {
            let is_new = |id: &str| !besides.contains(&format!("{id:?}"));
            match Vec::from_iter(things.iter().filter(|(id, it)| it == address && is_new(id)))[..] {
                [] => absent.push(address),
                [(id, _)] => {
                    self.run(["import", address, &format!("/things/{id}")]).exits(0);
                    imports += 1;
                }
                ref several => panic!("{address} was created again: {several:?}\n{plan}"),
            }
        }
        if absent.len() > 2 {
            self.run(absent).exits(0);
        }
        imports
    }

    /// One apply must leave exactly one object for each address, and all of them in the state.
    pub fn converge(&self, keys: &[&str]) {
        let apply = self.run(APPLY).exits(0);
        let (mut ids, mut owners): (Vec<_>, Vec<_>) = self.things().into_iter().unzip();
        let instances = |block| keys.iter().map(move |key| format!("rest_object.{block}[{key:?}]"));
        let mut known = self.ids_in_state();
        [&mut ids, &mut owners, &mut known].into_iter().for_each(|list| list.sort());
        assert_eq!(owners, Vec::from_iter(BLOCKS.into_iter().flat_map(instances)), "{apply}");
        assert_eq!(known, ids, "{apply}");
    }
}
