//! There are no nodes, so the tests report status as the controllers would.

use super::*;

fn workload(version: &str, kind: &str, name: &str) -> String {
    let (selector, restart) = match kind {
        "Job" => ("", "Never"),
        _ => ("selector: {matchLabels: {app: a}},", "Always"),
    };
    format!(
        "---\n{{apiVersion: {version}, kind: {kind}, metadata: {{name: {name}}}, spec: {{{selector}
           template: {{metadata: {{labels: {{app: a}}}},
             spec: {{restartPolicy: {restart}, containers: [{{name: a, image: a}}]}}}}}}}}\n"
    )
}

fn report(object: &str, status: &str) {
    kubectl(&format!(
        r#"patch {object} --subresource status --type merge -p '{{"status": {{{status}}}}}'"#
    ));
}

fn job_ended(first: &str, second: &str) -> String {
    format!(
        r#""startTime": "2020-01-01T00:00:00Z", "conditions": [
             {{"type": "{first}", "status": "True"}},
             {{"type": "{second}", "status": "True", "reason": "Test", "message": "it ended"}}]"#
    )
}

#[test]
fn each_workload_is_waited_for_until_it_has_rolled_out() {
    let apps = ["Deployment", "StatefulSet", "DaemonSet"].map(|it| workload("apps/v1", it, "slow"));
    let yaml = apps.concat() + &workload("batch/v1", "Job", "slow");
    let project = set_project("timeout_seconds = 1", "");
    project.ok(APPLY);
    project.write("app.yaml", yaml);
    let lacks = |reason: &str| drop(project.fails(APPLY).says("Timed out").says(reason));
    let pods = r#""observedGeneration": 1, "replicas": 1, "updatedReplicas": 1"#;

    lacks("Deployment.apps/default/slow is not ready: its controller has not seen the change");
    report("deployment slow", pods);
    lacks("0 of 1 pods are available");
    report("deployment slow", r#""readyReplicas": 1, "availableReplicas": 1"#);
    report("statefulset slow", pods);
    lacks("StatefulSet.apps/default/slow is not ready: 0 of 1 pods are ready");
    report("statefulset slow", r#""readyReplicas": 1"#);
    report("daemonset slow", r#""observedGeneration": 1, "desiredNumberScheduled": 2"#);
    lacks("0 of 2 pods are up to date");
    report("daemonset slow", r#""updatedNumberScheduled": 2, "numberAvailable": 2"#);
    lacks("its condition Complete is not True");
    let complete = job_ended("SuccessCriteriaMet", "Complete");
    report("job slow", &format!(r#"{complete}, "completionTime": "2020-01-01T00:00:01Z""#));
    project.ok(APPLY);
    project.ok(UNCHANGED);

    project.edit("app.yaml", "Never", "OnFailure");
    project.ok(PLAN).says("Job.batch/default/slow cannot change spec.template in place");
}

#[test]
fn a_wait_ends_as_soon_as_a_job_fails() {
    let project = set_project("", &workload("batch/v1", "Job", "doomed"));
    std::thread::scope(|scope| {
        scope.spawn(|| project.fails(APPLY).says("reports Test: it ended"));
        kubectl("wait --for create job/doomed --timeout 120s");
        report("job doomed", &job_ended("FailureTarget", "Failed"));
    });
    assert_eq!(recorded(&project), ["Job.batch/default/doomed"]);
}

#[test]
fn conditions_fields_and_finalizers_are_waited_for() {
    let project = set_project(
        r#"timeout_seconds = 1
           wait_for { field = "/status/loadBalancer/ingress/0/ip" }
           wait_for {
             object    = "Service/default/held"
             condition = "Ready"
           }"#,
        "{apiVersion: v1, kind: Service, metadata: {name: held, finalizers: [shop.test/hold]},
          spec: {type: LoadBalancer, ports: [{port: 80}]}}",
    );
    project.fails(APPLY).says("/status/loadBalancer/ingress/0/ip is not set");
    project.ok(["untaint", "kubernetes_manifests.app"]);
    report("service held", r#""loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}"#);
    project.fails(APPLY).says("its condition Ready is not True");
    report(
        "service held",
        r#""conditions": [{"type": "Ready", "status": "True", "reason": "Test", "message": "",
             "lastTransitionTime": "2020-01-01T00:00:00Z"}]"#,
    );
    project.ok(APPLY);

    project.fails(DESTROY).says("still held by its finalizers: shop.test/hold");
    assert_eq!(recorded(&project), ["Service/default/held"]);
    kubectl(r#"patch service held --type merge -p '{"metadata": {"finalizers": null}}'"#);
    project.ok(DESTROY);
}
