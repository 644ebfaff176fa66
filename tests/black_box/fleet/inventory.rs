use serde_json::json;
use wardian_tests::{Project, project_with_hosts};

#[test]
fn hosts_come_from_resources_and_an_output_without_secrets() {
    let project = project_with_hosts();
    let list =
        project.ok(["inventory", "--list"]).never_says("hunter2").never_says("_vault\"").json();
    let hosts = &list["_meta"]["hostvars"];
    let names = ["aws_instance.it.0", "aws_instance.it.1", "az1", "bastion", "g1", "router"];
    assert_eq!(Vec::from_iter(hosts.as_object().unwrap().keys()), names);
    let addresses = [1, 2, 3, 4].map(|index| &hosts[names[index]]["ansible_host"]);
    assert_eq!(addresses, ["192.0.2.1", "10.2.0.1", "10.0.0.2", "10.1.0.1"]);
    assert_eq!(
        hosts["router"],
        json!({ "mtu": 1500, "motd": { "__ansible_unsafe": "{{ 6 * 7 }}" } })
    );
    assert_eq!(list["tag_Role_front_end"]["hosts"], json!([names[0], names[1], "bastion"]));
    assert_eq!(list["site"]["children"], json!(["web"]));
    let host = project.ok(["inventory", "--private", "--host", names[1]]).json();
    assert_eq!([&host["ansible_host"], &host["terraform_id"]], ["10.0.0.1", "i-1"]);
    assert_eq!(project.ok(["inventory", "--host", "nobody"]).json(), json!({}));
}

#[test]
fn what_cannot_be_listed_is_said() {
    let project = Project::new();
    project.refuses(["inventory"]).says("No state");
    let list = |arguments: &str| {
        project.write("main.tf", format!("output \"ansible_inventory\" {{\n{arguments}\n}}\n"));
        project.ok(["apply", "-auto-approve"]);
        project.run(["inventory"])
    };
    list("value = { host = {} }").exits(1).says("unknown field `host`");
    list("value = { groups = { _meta = {} } }").exits(1).says("\"_meta\"");
    list("value = { hosts = { hidden = {} } }\nsensitive = true")
        .exits(0)
        .says("Left out")
        .never_says("hidden");
}
