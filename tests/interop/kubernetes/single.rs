use super::*;

fn resource(name: &str) -> String {
    format!(
        r#"resource "kubernetes_manifest" "it" {{
             manifest = {{
               apiVersion = "v1"
               kind       = "ConfigMap"
               metadata   = {{ name = "{name}" }}
               data       = {{ colour = "red" }}
             }}
             force_conflicts = false
           }}"#
    )
}

#[test]
fn an_object_is_updated_repaired_replaced_and_deleted() {
    let project = project(&resource("life"));
    project.ok(PLAN).says(r#"colour = "red""#).says("ConfigMap/default/life");
    assert!(!exists("configmap life"));
    project.ok(APPLY);
    kubectl(r#"patch configmap life -p '{"data": {"theirs": "x"}}'"#);
    project.ok(UNCHANGED);

    kubectl(r#"patch configmap life -p '{"data": {"colour": "blue"}}'"#);
    project.refuses(PLAN).says("kubectl-patch").says(".data.colour").says("force_conflicts");
    project.edit("app.tf", "force_conflicts = false", "force_conflicts = true");
    project.ok(APPLY).says(r#""/data/colour" = "blue""#).never_says("theirs");
    assert_eq!(field("configmap life", ".data"), r#"{"colour":"red","theirs":"x"}"#);

    project.edit("app.tf", "force_conflicts = true", r#"field_manager = "team""#).ok(APPLY);
    project
        .edit("app.tf", r#""red" }"#, "\"green\" }\nimmutable = true")
        .ok(APPLY)
        .says("1 changed");
    project.edit("app.tf", "green", "pink").ok(APPLY).says("must be replaced");
    assert_eq!(field("configmap life", ".data"), r#"{"colour":"pink"}"#);

    project.edit("app.tf", "life", "afterlife").ok(APPLY).says("must be replaced");
    assert!(!exists("configmap life"));
    kubectl("delete configmap afterlife");
    project.ok(APPLY).says("1 added");
    project.ok(UNCHANGED);
    project.ok(DESTROY);
    assert!(!exists("configmap afterlife"));
}

#[test]
fn an_existing_object_is_taken_only_by_import() {
    kubectl("create configmap theirs --from-literal colour=red");
    let project = project(&resource("theirs"));
    project.ok(PLAN).says("already exists");
    project.fails(APPLY).says("Import it");
    project.ok(DESTROY).says("0 destroyed");
    let uid = field("configmap theirs", ".metadata.uid");

    let import = |id| project.run(["import", "kubernetes_manifest.it", id]);
    import("v1/ConfigMap/theirs").exits(1).says("APIVERSION/KIND/NAMESPACE/NAME");
    import("v1/ConfigMap/default/nobody").exits(1).says("does not exist");
    import("v1/ConfigMap/default/theirs").exits(0);
    project.ok(APPLY).says("0 added, 1 changed, 0 destroyed");
    project.ok(UNCHANGED);
    assert_eq!(field("configmap theirs", ".metadata.uid"), uid);

    // A namesake that someone else made is not ours to delete.
    kubectl("delete configmap theirs");
    kubectl("create configmap theirs");
    project.ok(["destroy", "-auto-approve", "-refresh=false"]);
    assert!(exists("configmap theirs"));
}

#[test]
fn of_two_resources_that_race_for_one_object_only_one_gets_it() {
    let project = project(&resource("raced").replace("force_conflicts = false", "count = 6"));
    project.fails(APPLY).says("already exists");
    assert_eq!(project.ok(["state", "list"]).stdout.lines().count(), 1);
}

#[test]
fn a_kind_and_a_value_may_come_from_the_same_apply() {
    let project = project(
        r#"resource "kubernetes_manifest" "definition" { manifest = file("definition.yaml") }
           resource "kubernetes_manifest" "it" {
             manifest = {
               apiVersion = "late.test/v1"
               kind       = "Widget"
               metadata   = { name = "late", labels = { of = kubernetes_manifest.definition.uid } }
             }
           }"#,
    );
    let definition = repository().join("tests/fixtures/kubernetes/chart/crds/widgets.yaml");
    let definition = std::fs::read_to_string(definition).unwrap().replace("shop.test", "late.test");
    project.write("definition.yaml", definition).ok(APPLY).says("2 added");
    project.ok(UNCHANGED);
    assert_eq!(field("widgets.late.test late", ".metadata.labels.of").len(), 36);
    project.ok(DESTROY);
}

#[test]
fn the_dry_run_finds_mistakes_and_needs_its_grant() {
    let project = project(&resource("mistaken").replace("data       =", "dada ="));
    project.refuses(PLAN).says("ConfigMap/default/mistaken").says(".dada");
    project.edit("app.tf", "dada", "data").edit("wardian.toml", "plan_requests", "# plan_requests");
    project.refuses(PLAN).says("PATCH").says("plan_requests");
    project.edit("app.tf", "force_conflicts", "dry_run").ok(PLAN);
}

#[test]
fn secrets_and_sensitive_values_stay_out_of_plans() {
    let project = project(&resource("quiet").replace(r#""red""#, r#"sensitive("aHVudGVy")"#));
    project.ok(APPLY).never_says("aHVudGVy");

    project.edit("app.tf", "ConfigMap", "Secret").refuses(PLAN).says("sensitive_manifest");
    project
        .edit("app.tf", "manifest = {", "sensitive_manifest = {")
        .edit("app.tf", "false", "true");
    project.edit("app.tf", r#"sensitive("aHVudGVy")"#, r#""aHVudGVy""#);
    project.ok(APPLY).says("must be replaced").never_says("aHVudGVy");
    kubectl(r#"patch secret quiet -p '{"data": {"colour": "b3RoZXJz"}}'"#);
    project.ok(APPLY).says("changed in the cluster").never_says("b3RoZXJz").never_says("aHVudGVy");
    project.ok(UNCHANGED);
}

#[test]
fn a_refusal_does_not_quote_a_sensitive_manifest() {
    let project = project(
        r#"resource "kubernetes_manifest" "app" {
             dry_run            = true
             sensitive_manifest = file("app.yaml")
           }"#,
    );
    let yaml = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {b: hunter2!}}}";
    project.write("app.yaml", yaml).refuses(PLAN).says("metadata.labels").never_says("hunter2");
    project.edit("app.tf", "true", "false");
    project.fails(APPLY).says("metadata.labels").never_says("hunter2");
}

#[test]
fn an_object_outlives_the_api_version_that_made_it() {
    let definition = |served: bool| {
        let schema = "schema: {openAPIV3Schema: {type: object}}";
        format!(
            "---\n{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
               metadata: {{name: gears.old.test}},
               spec: {{group: old.test, scope: Cluster, names: {{kind: Gear, plural: gears}},
                 versions: [{{name: v1, served: {served}, storage: false, {schema}}},
                            {{name: v2, served: true, storage: true, {schema}}}]}}}}"
        )
    };
    let project = project(
        r#"resource "kubernetes_manifest" "it" {
             manifest = { apiVersion = "old.test/v1", kind = "Gear", metadata = { name = "a" } }
           }"#,
    );
    let define = |served| {
        project.write("definition", definition(served));
        kubectl(&format!("apply -f {}", project.path("definition").display()));
    };
    define(true);
    project.ok(APPLY);
    define(false);
    project.edit("app.tf", "/v1", "/v2").ok(APPLY).says("0 added, 1 changed, 0 destroyed");
    project.ok(UNCHANGED);
}
