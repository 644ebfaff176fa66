use super::*;

fn copy_fixtures(project: &Project) {
    let fixtures = wardian_tests::files_under(&repository().join("tests/fixtures/kubernetes"));
    for (path, contents) in fixtures {
        project.write(path, contents);
    }
}

fn render(project: &Project, program: &str, arguments: &str) {
    let output = Run::of(project.program(program).args(arguments.split(' '))).exits(0);
    project.write("app.yaml", output.stdout);
}

#[test]
fn a_chart_is_installed_upgraded_pruned_and_removed() {
    let project = set_project("default_namespace = \"shop\"\nwait = false", "");
    copy_fixtures(&project);
    let helm = |values: &str| {
        render(&project, "helm", &format!("template web chart -n shop --include-crds{values}"));
    };
    helm("");
    let install = project.ok(APPLY).says("Widget.shop.test/shop/web").says("A hook is left out");
    install
        .says("password: (hidden, version 1)")
        .never_says("first-password")
        .never_says("Zmlyc3Q");
    assert_eq!(
        field("-n shop widgets.shop.test web", ".spec"),
        r#"{"colour":"red","limit":1000000}"#
    );
    assert!(!exists("-n shop configmap farewell"));

    // The Deployment now has defaults, rewritten quantities, and fields of another manager.
    kubectl("-n shop scale deployment web --replicas 3");
    kubectl("-n shop set env deployment/web THEIRS=1");
    project.ok(UNCHANGED);

    kubectl(r#"-n shop patch secret login --type merge -p '{"data": null}'"#);
    project.ok(APPLY).says("+ password: (hidden, version 1)");

    helm(" --set password=second-password,banner=false,selector=api");
    let upgrade = project.ok(["plan", "-no-color", "-out=saved"]);
    let upgrade = upgrade.says("+ password: (hidden, version 2)").never_says("c2Vjb25k");
    upgrade.says("cannot change spec.selector in place").never_says("second-password");
    project.ok(["apply", "saved"]);
    assert_eq!(field("-n shop secret login", ".data.password"), "c2Vjb25kLXBhc3N3b3Jk");
    assert_eq!(field("-n shop deployment web", ".spec.selector.matchLabels.app"), "api");
    assert!(!exists("-n shop configmap banner"));
    project.ok(UNCHANGED);

    let whole = project.read("app.yaml");
    let documents = whole.split("\n---\n").filter(|it| !it.contains("kind: Namespace\n"));
    project.write("app.yaml", documents.collect::<Vec<_>>().join("\n---\n"));
    project.refuses(PLAN).says("Namespace/shop is no longer declared");

    project.write("app.yaml", whole).ok(DESTROY);
    assert!(!exists("namespace shop") && !exists("crd widgets.shop.test"));
}

#[test]
fn an_overlay_is_repaired_and_its_old_generated_objects_go() {
    let project = set_project("force_conflicts = true", "");
    copy_fixtures(&project);
    render(&project, "kustomize", "build overlay");
    project.ok(APPLY).says("ClusterRole.rbac.authorization.k8s.io/staging-shop:reader");
    project.ok(UNCHANGED);
    let old = recorded(&project)[1].replace("/default/", " ");

    kubectl("delete clusterrole staging-shop:reader");
    kubectl(r#"patch service staging-web -p '{"spec": {"ports": [{"port": 80, "name": "x"}]}}'"#);
    project.edit("overlay/kustomization.yaml", "quiet", "loud");
    render(&project, "kustomize", "build overlay");
    project.ok(APPLY).says("- - name: x").says("MODE: loud");
    assert!(!exists(&old) && exists("clusterrole staging-shop:reader"));
    assert_eq!(field("service staging-web", ".spec.ports[0].name"), "http");
    project.ok(UNCHANGED);
}

#[test]
fn what_was_applied_before_a_failure_stays_in_the_state() {
    let project = set_project("dry_run = false", &(config_map("early") + &config_map("Bad_1")));
    project.fails(APPLY).says("Bad_1");
    assert_eq!(recorded(&project), ["ConfigMap/default/early"]);

    project.ok(["untaint", "kubernetes_manifests.app"]);
    project.write("app.yaml", config_map("later") + &config_map("Bad_2")).fails(APPLY);
    assert_eq!(recorded(&project), ["ConfigMap/default/early", "ConfigMap/default/later"]);

    project.write("app.yaml", config_map("later")).ok(APPLY);
    assert!(!exists("configmap early"));
    project.ok(UNCHANGED);
}

#[test]
fn a_set_takes_existing_objects_only_when_told_to() {
    kubectl("create configmap old-a");
    kubectl("create configmap old-b");
    let project =
        set_project("adopt_existing = false", &(config_map("new") + &config_map("old-a")));
    project.fails(APPLY).says("ConfigMap/default/old-a is already in the cluster");
    assert!(!exists("configmap new"));

    project.ok(["import", "kubernetes_manifests.app", "v1/ConfigMap/default/old-a"]);
    project.ok(APPLY);
    project.write("app.yaml", project.read("app.yaml") + &config_map("old-b")).fails(APPLY);
    project.edit("app.tf", "false", "true").ok(APPLY);
    assert_eq!(recorded(&project).len(), 3);
}

#[test]
fn a_claim_is_never_made_again_and_hidden_fields_stay_hidden() {
    let project = set_project(
        r#"hidden_fields = ["/metadata/annotations/*"]"#,
        "{apiVersion: v1, kind: PersistentVolumeClaim,
          metadata: {name: data, annotations: {a/b: hunter2}},
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
    );
    project.ok(APPLY).never_says("hunter2");
    project.edit("app.yaml", "ReadWriteOnce", "ReadWriteMany").refuses(PLAN).says("lose its data");
}

#[test]
fn a_kept_object_is_not_made_again_nor_deleted_with_its_namespace() {
    let kept = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: vault}}\n---
        {apiVersion: v1, kind: ConfigMap, immutable: true, data: {b: first},
         metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}\n";
    let project = set_project("default_namespace = \"vault\"", &(config_map("plain") + kept));
    project.ok(APPLY);
    project.edit("app.yaml", "first", "second").refuses(PLAN).says("annotated to be kept");

    project.edit("app.yaml", "second", "first");
    project.ok(DESTROY).says("Deleting Namespace/vault would delete ConfigMap/vault/kept");
    assert!(exists("-n vault configmap kept") && !exists("-n vault configmap plain"));
}

#[test]
fn a_server_that_answers_404_to_everything_has_deleted_nothing() {
    let project = set_project("", &config_map("stranded"));
    project.ok(APPLY);
    let url = &Cluster::shared().url;
    project.edit("../kubeconfig", url, &format!("{url}/lost"));
    project.fails(DESTROY).says("Not a Kubernetes API server");
    assert_eq!(recorded(&project), ["ConfigMap/default/stranded"]);
}

#[test]
fn bad_documents_are_named() {
    let project = set_project("", "");
    for (yaml, expected) in [
        ("a: 1\n b: [hunter2".into(), "Line 2"),
        (config_map("a") + "---\nkind: Pod\n", "at line 4 needs a string for apiVersion"),
        (config_map("a").repeat(2), "ConfigMap/default/a is declared twice"),
        ("- ".repeat(10_000), "more than 100 levels"),
    ] {
        project.write("app.yaml", yaml).refuses(PLAN).says(expected).never_says("hunter2");
    }
}
