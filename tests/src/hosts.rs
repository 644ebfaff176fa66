use serde_json::{Value, json};

use crate::Project;

const MAIN: &str = r#"resource "terraform_data" "laundered" {
  input = sensitive("hunter2")
}
output "ansible_inventory" {
  value = {
    hosts = {
      router = { variables = { mtu = 1500, motd = "{{ 6 * 7 }}", key = terraform_data.laundered.output } }
    }
    groups = { site = { children = ["web"] } }
  }
}
"#;

/// A state with a host of each kind. Every secret in it is `hunter2`.
pub fn project_with_hosts() -> Project {
    let project = Project::with_main(MAIN);
    project.ok(["apply", "-auto-approve"]);
    let instance = |index: u8, name: &str| {
        json!({ "index_key": index, "attributes": {
            "id": format!("i-{index}"), "public_ip": format!("192.0.2.{index}"),
            "private_ip": format!("10.0.0.{index}"), "user_data": "hunter2",
            "tags": { "Name": name, "Role": "front end", "__ansible_vault": "x" },
        }})
    };
    let secret = json!([[
        { "type": "get_attr", "value": "variables" },
        { "type": "index", "value": { "type": "string", "value": "password" } },
    ]]);
    let bastion = json!({ "sensitive_attributes": secret, "attributes": {
        "name": "bastion", "groups": ["web"],
        "variables": { "ansible_host": "10.0.0.2", "password": "hunter2" },
    }});
    let group = json!({ "name": "web", "children": null, "variables": { "banner": "{% raw %}" } });
    let google = json!({ "name": "g1", "tags": ["ssh"], "network_interface": [
        { "network_ip": "10.1.0.1", "access_config": [] },
    ]});
    let azure = json!({
        "name": "az1", "public_ip_address": "", "private_ip_address": "10.2.0.1",
        "admin_username": "admin", "admin_password": "hunter2",
    });
    let mut state = project.state();
    for (kind, instances) in [
        ("aws_instance", vec![instance(0, "twin"), instance(1, "twin"), instance(2, "jump")]),
        ("ansible_host", vec![bastion]),
        ("ansible_group", vec![json!({ "attributes": group })]),
        ("google_compute_instance", vec![json!({ "attributes": google })]),
        ("azurerm_linux_virtual_machine", vec![json!({ "attributes": azure })]),
    ] {
        let provider = kind.split('_').next().unwrap();
        state["resources"].as_array_mut().unwrap().push(json!({
            "mode": "managed", "type": kind, "name": "it", "instances": Value::from(instances),
            "provider": format!("provider[\"registry.terraform.io/hashicorp/{provider}\"]"),
        }));
    }
    project.write("terraform.tfstate", state.to_string());
    project
}
