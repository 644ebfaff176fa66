//! A module's dependencies as a tree that grows from left to right.

use std::collections::{BTreeSet, VecDeque};

use maud::{Markup, html};
use wardian_interface::module::Module;

use super::View;
use super::module::{Need, needs};

const MOST_NODES: usize = 60;
const LABEL_CHARS: usize = 30;
// In pixels.
const WIDTH: usize = 250;
const HEIGHT: usize = 48;
const COLUMN: usize = WIDTH + 64;
const ROW: usize = HEIGHT + 12;

struct Node<'a> {
    need: Need<'a>,
    children: Vec<usize>,
    x: usize,
    y: usize,
}

pub(super) fn draw(view: &View, module: &Module) -> Markup {
    let (dir, requirement) = (&view.query.dir, view.listed().version.to_string());
    let name = if dir.is_empty() { view.address.name.to_string() } else { format!("./{dir}") };
    let root = Need { name, used_as: "version", requirement, link: None, directory: None };
    let mut nodes = vec![Node { need: root, children: Vec::new(), x: 1, y: 0 }];
    let (mut pending, mut opened) = (VecDeque::from([(0, module)]), BTreeSet::new());
    let mut left_out = 0;
    while let Some((parent, module)) = pending.pop_front() {
        for need in needs(view, module) {
            let position = nodes.len();
            if position == MOST_NODES {
                left_out += 1;
                continue;
            }
            let inner = need.directory.filter(|dir| opened.insert(*dir));
            pending.extend(inner.and_then(|dir| view.modules()?.get(dir)).map(|it| (position, it)));
            nodes[parent].children.push(position);
            nodes.push(Node { need, children: Vec::new(), x: nodes[parent].x + COLUMN, y: 0 });
        }
    }
    let height = place(&mut nodes, 0, 0) * ROW;
    let width = nodes.iter().map(|node| node.x).max().unwrap_or(0) + WIDTH + 1;
    html! {
        figure.graph tabindex="0" {
            svg width=(width) height=(height) role="group" aria-label="Dependencies" {
                @for node in &nodes {
                    @for child in &node.children { path d=(curve(node, &nodes[*child])) {} }
                }
                @for node in &nodes { (boxed(node)) }
            }
            @if left_out > 0 { figcaption.muted { (left_out) " more are not drawn." } }
        }
    }
}

/// Gives each leaf a row, from `row` on, and centres a parent on its children. Returns the next
/// free row.
fn place(nodes: &mut [Node<'_>], at: usize, row: usize) -> usize {
    let children = nodes[at].children.clone();
    let next = children.iter().fold(row, |row, &child| place(nodes, child, row));
    nodes[at].y = match children.first().zip(children.last()) {
        Some((&first, &last)) => (nodes[first].y + nodes[last].y) / 2,
        None => row * ROW + (ROW - HEIGHT) / 2,
    };
    next.max(row + 1)
}

fn curve(from: &Node<'_>, to: &Node<'_>) -> String {
    let (start, end, left, right) = (from.y + HEIGHT / 2, to.y + HEIGHT / 2, from.x + WIDTH, to.x);
    let middle = (left + right) / 2;
    format!("M{left} {start}C{middle} {start} {middle} {end} {right} {end}")
}

fn boxed(Node { need, x, y, .. }: &Node<'_>) -> Markup {
    let class = match need.used_as {
        "version" => "root",
        "provider" => "provider",
        _ => "call",
    };
    let shape = html! {
        g class=(class) {
            title { (need.name) }
            rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="8" {}
            text.name x=(x + 12) y=(y + 20) { (shortened(&need.name)) }
            text x=(x + 12) y=(y + 37) {
                (shortened(&format!("{} {}", need.used_as, need.requirement)))
            }
        }
    };
    html! { @if let Some(link) = &need.link { a href=(link) { (shape) } } @else { (shape) } }
}

/// Keeps the end, where the names of one package's modules differ.
fn shortened(text: &str) -> String {
    match text.char_indices().nth_back(LABEL_CHARS - 1).filter(|(at, _)| *at > 0) {
        Some((at, first)) => format!("…{}", &text[at + first.len_utf8()..]),
        None => text.to_owned(),
    }
}
