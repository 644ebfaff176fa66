//! What is particular to a stock provider.

use super::*;

const HELM: &str = "[providers.'hashicorp/helm']";

/// Reads `path` as a provider whose configuration names `../outside/named` and the signing key.
fn read(grant: &str, ceiling: Option<&str>, path: &str) -> Result<Permit, String> {
    let world = World::new("");
    fs::write(world.path(FILE_NAME), format!("{HELM}\nread = [{grant}]")).unwrap();
    let mut settings = Settings::find(world.path("")).unwrap();
    if let Some(ceiling) = ceiling {
        fs::write(world.path("../ceiling"), format!("{HELM}\nread = [{ceiling}]")).unwrap();
        settings = settings.under(&world.path("../ceiling"), &world.path("")).unwrap();
    }
    let rights = Rights::new(world.path(""), settings, "../home");
    let rights = rights.with_modules_in(".terraform/modules".into());
    let read = vec!["../outside/named".into(), "../home/signing.key".into()];
    let configured = &Capabilities { read, ..Default::default() };
    let actor = Actor::Stock { address: &ProviderAddr::stock("helm"), configured };
    Ok(rights.file(actor, Read, path.as_ref())?)
}

#[test]
fn a_configured_file_is_held_to_the_grant_the_ceiling_and_the_rules() {
    let (follows, named) = ("'@configured'", "../outside/named");
    for ceiling in [None, Some("'../outside'"), Some(follows)] {
        read(follows, ceiling, named).unwrap();
    }
    refused(read("'.'", None, named), "no grant covers it");
    refused(read(follows, Some("'.'"), named), "the ceiling does not allow it");
    refused(read(follows, None, "../outside/named/below"), "no grant covers it");
    refused(read(follows, None, "../home/signing.key"), "WARDIAN_HOME");
}

#[test]
fn installed_modules_are_read_like_the_project() {
    let chart = ".terraform/modules/app/chart/Chart.yaml";
    read("'.'", None, chart).unwrap();
    refused(read("'notes'", None, chart), "--read .");
    refused(read("'.'", None, ".terraform/modules/app/.git/config"), "no grant covers .git");
    refused(read("'.'", None, ".terraform/backend.json"), "the data directory");
}

#[test]
fn any_grant_answers_a_shipped_request() {
    let helm = ProviderAddr::stock("helm");
    let request = crate::shipped_request(&helm);
    assert_eq!(Settings::default().unanswered(&helm, &request), request);
    let narrow = Settings::parse(FILE_NAME, format!("{HELM}\nenv = ['KUBE*']")).unwrap();
    assert!(narrow.unanswered(&helm, &request).is_empty());
    assert_eq!(narrow.withheld(&helm, &request).env.len(), request.env.len() - 1);
}

#[test]
fn configured_is_refused_where_it_would_mean_nothing() {
    for table in ["providers.'acme/x'.hosts", "modules.m.read", "providers.'hashicorp/aws'.write"] {
        refused(
            Settings::parse(FILE_NAME, format!("{table} = ['@configured']")),
            "\"@configured\" is for",
        );
    }
}
