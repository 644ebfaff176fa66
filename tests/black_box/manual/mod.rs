//! The README, the docs and the help say what is true. The pages whose commands need other programs
//! are followed in `interop`.

mod architecture;
mod packages;
mod projects;
mod registry;
mod syntax;

use wardian_tests::manual::{ONLY_PARSED, Page};
use wardian_tests::{files_under, repository};

/// Each `Reader` sees to it that none of its own page's blocks is left out.
#[test]
fn every_page_with_commands_has_a_reader() {
    let tests = ["black_box/manual", "interop"].map(|dir| repository().join("tests").join(dir));
    let sources = tests.iter().flat_map(|dir| files_under(dir).into_values());
    let sources: String =
        sources.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    for page in Page::all().iter().filter(|page| !page.scripts_to_run().is_empty()) {
        let call = format!("Reader::of({:?}", page.path);
        assert!(sources.contains(&call), "no test has {call}, to run that page's commands");
    }
}

#[test]
fn each_excuse_is_for_one_block() {
    for (path, words, _) in ONLY_PARSED {
        let scripts = Page::read(path).scripts();
        assert_eq!(scripts.iter().filter(|it| it.contains(words)).count(), 1, "{path}: {words}");
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    let others = ["CONTRIBUTING.md", "SECURITY.md", "examples/provider-python/README.md"];
    let mut broken = Vec::new();
    for page in Page::all().into_iter().chain(others.map(Page::read)) {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let here = repository().join(&page.path);
            let target = if file.is_empty() { here } else { here.with_file_name(file) };
            let anchors = || Page::read(target.to_str().unwrap()).anchors;
            if !target.exists() || !anchor.is_empty() && !anchors().iter().any(|it| it == anchor) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_leads_to_every_page() {
    let links = Page::read("README.md").links;
    for page in Page::all().iter().filter(|page| page.path != "README.md") {
        assert!(links.contains(&page.path), "the README has no link to {}", page.path);
    }
}
