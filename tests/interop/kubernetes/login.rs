use super::*;

#[test]
fn the_host_logs_in_with_a_certificate_or_a_token_file() {
    let (cluster, project) = (Cluster::shared(), set_project("", &config_map("login")));
    let dir = cluster.dir.display();
    let user = format!("client-certificate: {dir}/client.pem, client-key: {dir}/client.key");
    project.write("../kubeconfig", cluster.kubeconfig(&user)).ok(APPLY);

    project.write("../kubeconfig", cluster.kubeconfig("tokenFile: token"));
    project.write("../token", "hunter2").refuses(PLAN).says("401").never_says("hunter2");
    project.write("../token", Cluster::TOKEN).ok(UNCHANGED);

    project.edit("wardian.toml", r#"path = "../kubeconfig""#, r#"context = "test""#);
    project.write("../first", "current-context: other");
    Run::of(project.command(UNCHANGED).env("KUBECONFIG", "../first:../kubeconfig")).exits(0);
    project.refuses(PLAN).says("there is no kubeconfig");
}

#[test]
fn a_helper_runs_only_under_a_grant_and_again_when_its_token_expires() {
    let (cluster, project) = (Cluster::shared(), set_project("", &config_map("helped")));
    let version = "client.authentication.k8s.io/v1";
    let user = format!(
        "exec: {{apiVersion: {version}, command: sh, args: [{}]}}",
        project.path("login").display()
    );
    project.write("../kubeconfig", cluster.kubeconfig(&user));
    let answer = serde_json::json!({
        "apiVersion": version,
        "kind": "ExecCredential",
        "status": { "token": Cluster::TOKEN, "expirationTimestamp": "2999-01-01T00:00:00Z" },
    });
    project.write("login", format!("echo >>\"$0.runs\"; echo '{answer}'"));
    project.refuses(PLAN).says("exec");
    assert!(!project.has("login.runs"));

    project.edit("wardian.toml", "hosts =", "exec = true\nhosts =");
    project.ok(["apply", "-auto-approve", "--audit", "audit"]).never_says(Cluster::TOKEN);
    assert_eq!(project.read("login.runs"), "\n");
    assert!(!(project.read("audit") + &project.read("terraform.tfstate")).contains(Cluster::TOKEN));

    project.write("login.runs", "").edit("login", "2999", "1999").ok(UNCHANGED);
    assert!(project.read("login.runs").len() > 1);
}
