//! What ten times the input costs, for several shapes of input.

use anyhow::Result;
use wardian_tests::Project;

use super::engine::{STEPS, cycle, peak, workload};
use super::measure::Client;
use super::score::Scores;

const TARGET: f64 = 12.0;

type Shape = fn(usize) -> Project;

pub fn run(scores: &mut Scores) -> Result<()> {
    let shapes: [(&str, Shape, usize); 6] = [
        ("resources in modules", |size| workload("modules", size), 100_000),
        ("resources in pairs", |size| workload("pairs", size), 100_000),
        ("resources with references", |size| workload("refs", size), 100_000),
        ("separate blocks", blocks, 5_000),
        ("levels of modules", nested, 60),
        ("bytes an attribute", large_attributes, 1_000_000),
    ];
    for (name, shape, size) in shapes {
        let small = cycle(Client::Wardian, &shape(size / 10))?.0;
        let large = cycle(Client::Wardian, &shape(size))?.0;
        let growth = |step: usize| large[step].time.div_duration_f64(small[step].time);
        let times = (STEPS.iter().enumerate()).map(|(step, name)| {
            format!("{name} {:.0?} to {:.0?}", small[step].time, large[step].time)
        });
        let (worst, times) =
            ((0..STEPS.len()).map(growth).fold(0.0, f64::max), Vec::from_iter(times));
        scores.at_most(format_args!("time, to {size} {name}"), worst, TARGET, times.join(", "));
        let (small, large) = (peak(&small), peak(&large));
        let detail = format_args!("{small:.0} MB to {large:.0} MB");
        scores.at_most(format_args!("memory, to {size} {name}"), large / small, TARGET, detail);
    }
    Ok(())
}

/// Each block refers to an earlier one, chosen at random.
pub fn blocks(count: usize) -> Project {
    let mut random = fastrand::Rng::with_seed(1);
    let block = |index| {
        let parent = match index {
            0 => "\"none\"".to_owned(),
            _ => format!("random_id.r{}.hex", random.usize(..index)),
        };
        format!(
            "resource \"random_id\" \"r{index}\" {{\n  byte_length = 4\n  \
             keepers     = {{ name = \"r{index}\", parent = {parent} }}\n}}\n\n"
        )
    };
    let blocks: String = (0..count).map(block).collect();
    Project::with_main(blocks + "output \"check\" {\n  value = length(random_id.r0.hex)\n}\n")
}

/// A value goes down through every level, and a result comes back up.
fn nested(depth: usize) -> Project {
    let project = Project::new();
    for level in 0..depth {
        let inner = match level + 1 < depth {
            true => {
                "module \"m\" {\n source = \"./m\"\n name = \"${var.name}.\"\n}\nlocals { below = module.m.check }"
            }
            false => "locals { below = 0 }",
        };
        let text = format!(
            "variable \"name\" {{ default = \"\" }}\n{inner}\n\
             resource \"terraform_data\" \"item\" {{\n count = 20\n input = var.name\n}}\n\
             output \"check\" {{ value = local.below + length(terraform_data.item[*].output) }}\n"
        );
        project.write(format!("{}main.tf", "m/".repeat(level)), text);
    }
    project
}

fn large_attributes(bytes: usize) -> Project {
    let mut random = fastrand::Rng::with_seed(1);
    let character = |at| if at % 80 == 79 { '\n' } else { random.alphanumeric() };
    let project = Project::with_main(
        r#"resource "null_resource" "item" {
             count    = 12
             triggers = { text = "${count.index}${file("text")}" }
           }
           output "check" { value = sha256(null_resource.item[0].triggers.text) }"#,
    );
    project.write("text", (0..bytes).map(character).collect::<String>());
    project
}
