//! The registry's pages in Chromium, by keyboard alone. With `WARDIAN_SCREENSHOTS` set to a
//! directory, a picture of each page is left there.

use std::env;
use std::path::Path;

use serde_json::Value;
use wardian_tests::{Browser, Registry};

const README: &str = r#"# Network

A VPC with public and private subnets in every zone, and optional flow logs.

## Usage

```hcl
module "network" {
  source = "registry.example.com/acme/network/aws"
  name   = "production"
  cidr   = "10.0.0.0/16"
}
```

The [subnets](modules/subnets) module can also be used alone.

## Requirements

| Name | Version |
|------|---------|
| <a name="requirement_aws"></a> [aws](#requirement\_aws) | >= 6.0 |

<details><summary>Upgrading from 1.x</summary>

Rename `cidr_block` to `cidr`.
</details>
<script>window.wasRun = true</script><style>body { display: none }</style>
"#;

const MAIN: &str = r#"
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 6.0" }
  }
}
variable "name" {
  type        = string
  description = "Begins the name of every resource."
}
variable "CIDR" {
  type        = string
  description = "The address range, such as `10.0.0.0/16`."
}
variable "flow_logs" {
  type        = object({ bucket = string, days = optional(number, 30) })
  default     = null
  description = "Where to keep flow logs. Without it, there are none."
}
module "subnets" { source = "./modules/subnets" }
module "labels" {
  source  = "$HOST/acme/labels/any"
  version = "~> 1.0"
}
resource "aws_vpc" "this" {}
resource "aws_flow_log" "this" { count = var.flow_logs == null ? 0 : 1 }
output "vpc_id" {
  value       = aws_vpc.this.id
  description = "The VPC's id."
}
"#;

fn stock(registry: &Registry) {
    let simple = |name: &str, about: &str, file: (&str, &str)| {
        registry.publish_module(name, "1.0.0", &[("README.md", about), file]);
    };
    simple("acme/labels/any", "Consistent names and tags for every resource.", ("main.tf", ""));
    let zones = "variable \"zones\" { default = 3 }\n";
    for (version, cidr, more) in [("1.4.0", "cidr_block", ""), ("2.0.0", "cidr", zones)] {
        let files = [
            ("README.md", README),
            ("main.tf", &(MAIN.replace("CIDR", cidr) + more)),
            ("modules/subnets/main.tf", "resource \"aws_subnet\" \"this\" {}"),
            ("modules/subnets/README.md", "# Subnets\n\nOne for each zone."),
            ("examples/basic/main.tf", "module \"network\" {\n  source = \"../..\"\n}\n"),
        ];
        registry.publish_module("acme/network/aws", version, &files);
    }
    let call = "module \"a\" {\n source = \"$HOST/acme/network/aws\"\n version = \"~> 1.4\"\n}";
    simple("acme/cluster/aws", "A Kubernetes cluster in a VPC of its own.", ("main.tf", call));
    simple("acme/baseline/policy", "Rules for every team.", ("tags.rego", "package tags\n"));
    registry.publish_notes("1.0.0");
    let network = registry.address("acme/network/aws");
    let reason = "--reason=1.x gets no more fixes.";
    registry.publisher.ok(["deprecate", &network, "--version=1.4.0", reason]);
}

/// Holds the page to a wide and a narrow screen.
#[track_caller]
fn inspect(browser: &mut Browser, name: &str) {
    let mut backgrounds = Vec::new();
    for (width, scheme) in [(375, "dark"), (1280, "light")] {
        browser.emulate(width, scheme);
        let fits = browser.evaluate("document.documentElement.scrollWidth <= innerWidth");
        backgrounds.push(browser.evaluate("getComputedStyle(document.body).backgroundColor"));
        if let Some(dir) = env::var_os("WARDIAN_SCREENSHOTS") {
            browser.screenshot(&Path::new(&dir).join(format!("{width}-{name}.png")));
        }
        assert_eq!(fits, true, "{name} is wider than {width} pixels");
    }
    assert_ne!(backgrounds[0], backgrounds[1], "{name} has no dark form");
}

#[test]
fn a_person_signs_in_finds_a_module_compares_versions_and_manages_a_token() {
    let (registry, mut browser) = (Registry::start(), Browser::start());
    let url = |path: &str| format!("http://{}{path}", registry.host);
    inspect(browser.open(&url("/")).shows("wardian publish"), "empty");
    stock(&registry);
    inspect(browser.open(&url("/modules/acme/network/aws")).shows("Not Found"), "missing");
    inspect(browser.focus("main a.primary").enter(), "sign-in");
    browser.focus("[name=token]").keys(registry.token.trim()).enter().shows("A VPC with public");

    browser.focus("header [name=q]").keys("vpc subnets").enter().shows("1 package");
    browser.focus(".results a").enter().shows("version = \"~> 2.0\"");
    assert_eq!(browser.evaluate("window.wasRun"), Value::Null);
    assert_eq!(browser.evaluate("document.querySelector('.snippet button').hidden"), false);
    inspect(&mut browser, "module");
    browser.focus(".readme a[href*=subnets]").enter().shows("One for each zone.");
    browser.focus("h1 a:last-of-type").enter();
    inspect(browser.focus("[href$=inputs]").enter().shows("days = optional(number, 30)"), "inputs");
    inspect(browser.focus("[href$=compare]").enter().shows("cidr_block"), "compare");
    browser.focus("[name=to]").keys("1.4").focus("main form button").enter();
    browser.shows("1.4.0 and 1.4.0 have the same interface");

    browser.open(&url("/manage/tokens")).focus("main [name=name]:not([type])").keys("deploy");
    inspect(browser.enter().shows("cannot be shown again"), "tokens");
    let secret = browser.evaluate("document.querySelector('.snippet code').innerText");
    let status =
        || registry.replica(0).call(secret.as_str().unwrap(), "GET /api/v1/whoami", Value::Null).0;
    assert_eq!(status(), 200);
    browser.focus("[aria-label='Revoke deploy']").enter();
    assert_eq!(status(), 401);

    for (name, path, text) in [
        ("search", "/", "5 packages"),
        ("namespaces", "/namespaces", "private"),
        ("namespace", "/namespaces/acme", "acme/cluster/aws"),
        ("outputs", "/modules/acme/network/aws?tab=outputs", "The VPC's id."),
        ("resources", "/modules/acme/network/aws?tab=resources", "aws_flow_log.this"),
        ("graph", "/modules/acme/network/aws?tab=dependencies", "acme/labels/any"),
        ("example", "/modules/acme/network/aws?dir=examples/basic", "source = \"../..\""),
        ("versions", "/modules/acme/network/aws?tab=versions", "no more fixes"),
        ("users", "/modules/acme/network/aws/1.4.0?tab=users", "Still used by acme/cluster/aws"),
        ("policy", "/modules/acme/baseline/policy", "[[policies]]"),
        ("provider", "/providers/acme/notes", "What it may access"),
        ("docs", "/providers/acme/notes?tab=docs&doc=resource.notes_note", "required"),
        ("members", "/manage/namespaces/acme/members", "admin"),
        ("keys", "/manage/namespaces/acme/keys", "acme"),
        ("identities", "/manage/namespaces/acme/identities", "acme"),
        ("audit", "/manage/audit", "version.publish"),
    ] {
        inspect(browser.open(&url(path)).shows(text), name);
    }
    assert_eq!(browser.complaints, [""; 0]);
}
