//! Draws components as a graph, each to the right of those that it depends on.
//!
//! The nodes are links in columns, so they work by keyboard and stack on a phone. The edges are one
//! SVG behind them, which fits because the sizes here are those in ui.css.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use secateur_report::text::clean;

use crate::address::Address;
use crate::parts::{self, Tone};

const WIDTH: usize = 208;
const HEIGHT: usize = 56;
const BETWEEN_COLUMNS: usize = 56;
const BETWEEN_ROWS: usize = 12;
/// The height of the gap that a longer edge crosses a column by.
const LANE: usize = 2;

pub(super) struct Node<'a> {
    pub(super) name: &'a str,
    /// The names of those that it depends on.
    pub(super) after: &'a [String],
    pub(super) tone: Tone,
    pub(super) words: &'a str,
    pub(super) link: Address,
    pub(super) is_chosen: bool,
}

/// A place in a column: a node, or in a later column than its own a lane for its edges.
#[derive(Debug, PartialEq)]
struct Slot {
    node: usize,
    is_lane: bool,
    /// The nodes of the slots in the column before that lead here.
    from: Vec<usize>,
    /// Of its middle, from the middle of the column.
    y: isize,
}

pub(super) fn draw(nodes: &[Node<'_>]) -> Markup {
    let indexes = BTreeMap::from_iter(nodes.iter().map(|it| it.name).zip(0..));
    let known = |node: &Node<'_>| {
        Vec::from_iter(
            node.after
                .iter()
                .filter_map(|it| indexes.get(&**it).copied()),
        )
    };
    let needs: Vec<Vec<usize>> = nodes.iter().map(known).collect();
    let columns = lay_out(&needs);
    let placed = BTreeSet::from_iter(columns.iter().flatten().map(|it| it.node));
    let mut loose = Vec::from_iter((0..nodes.len()).filter(|it| !placed.contains(it)));
    loose.sort_by_key(|it| nodes[*it].tone);
    html! {
        div.canvas.card {
            @if !columns.is_empty() {
                div.graph {
                    (edges(&columns))
                    @for column in &columns {
                        ul { @for slot in column { @if slot.is_lane { li.lane aria-hidden="true" {} } @else { li { (link(&nodes[slot.node])) } } } }
                    }
                }
            }
            @if !loose.is_empty() { ul.loose { @for index in loose { li { (link(&nodes[index])) } } } }
        }
    }
}

fn link(node: &Node<'_>) -> Markup {
    html! {
        a class={ "node " (node.tone.name()) } href=(node.link) title=(node.name) aria-current=[node.is_chosen.then_some("true")] {
            b { (clean(node.name)) }
            (parts::state(node.tone, node.words))
            @if !node.after.is_empty() { span.after { "after " (clean(&node.after.join(", "))) } }
        }
    }
}

fn edges(columns: &[Vec<Slot>]) -> Markup {
    let height = columns
        .iter()
        .map(|it| height_of(it))
        .max()
        .unwrap_or_default();
    let (middle, mut path) = (height.cast_signed() / 2, String::new());
    for (index, pair) in columns.windows(2).enumerate() {
        let left = index * (WIDTH + BETWEEN_COLUMNS) + WIDTH;
        let (bend, right) = (left + BETWEEN_COLUMNS / 2, left + BETWEEN_COLUMNS);
        for slot in &pair[1] {
            let y = middle + slot.y;
            for start in pair[0].iter().filter(|it| slot.from.contains(&it.node)) {
                let start = middle + start.y;
                path += &format!(
                    "M{left} {start}C{bend} {start} {bend} {y} {} {y}H{right}",
                    right - 8
                );
            }
            path += &if slot.is_lane {
                format!("h{WIDTH}")
            } else {
                "m-6-4l5 4l-5 4".to_owned()
            };
        }
    }
    let width = columns.len() * (WIDTH + BETWEEN_COLUMNS) - BETWEEN_COLUMNS;
    html! { svg.edges width=(width) height=(height) aria-hidden="true" { path d=(path) {} } }
}

fn size(slot: &Slot) -> usize {
    if slot.is_lane { LANE } else { HEIGHT }
}

fn height_of(column: &[Slot]) -> usize {
    column
        .iter()
        .map(|it| size(it) + BETWEEN_ROWS)
        .sum::<usize>()
        .saturating_sub(BETWEEN_ROWS)
}

/// Places the nodes that have an edge. Those in or behind a cycle, which no release can have, are left
/// out like those with none.
fn lay_out(needs: &[Vec<usize>]) -> Vec<Vec<Slot>> {
    let needed = BTreeSet::from_iter(needs.iter().flatten().copied());
    let mut left = BTreeSet::from_iter(
        (0..needs.len()).filter(|it| !needs[*it].is_empty() || needed.contains(it)),
    );
    let mut columns: Vec<Vec<Slot>> = Vec::new();
    loop {
        let slot = |node, is_lane, from| Slot {
            node,
            is_lane,
            from,
            y: 0,
        };
        let due = left
            .iter()
            .filter(|it| needs[**it].iter().all(|need| !left.contains(need)));
        let mut column = Vec::from_iter(due.map(|it| slot(*it, false, needs[*it].clone())));
        if column.is_empty() {
            return columns;
        }
        column.iter().for_each(|it| _ = left.remove(&it.node));
        let before = columns.last().map_or(&[][..], Vec::as_slice);
        let still_needed = BTreeSet::from_iter(left.iter().flat_map(|it| &needs[*it]));
        let lanes = before.iter().filter(|it| still_needed.contains(&it.node));
        column.extend(lanes.map(|it| slot(it.node, true, vec![it.node])));
        // Each goes near the middle of those that lead to it, so that few edges cross.
        column.sort_by_cached_key(|slot| {
            let starts = before.iter().filter(|it| slot.from.contains(&it.node));
            starts.map(|it| it.y).sum::<isize>() / slot.from.len().max(1).cast_signed()
        });
        let mut top = -height_of(&column).cast_signed() / 2;
        for slot in &mut column {
            slot.y = top + size(slot).cast_signed() / 2;
            top += (size(slot) + BETWEEN_ROWS).cast_signed();
        }
        columns.push(column);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_edge_leads_one_column_on_and_a_longer_one_takes_a_lane() {
        for (needs, expected) in [
            (vec![vec![], vec![]], ""),
            (vec![vec![], vec![0], vec![0, 1], vec![]], "0 | 1 (0) | 2"),
            (vec![vec![], vec![], vec![1], vec![0]], "0 1 | 3 2"),
            (vec![vec![1], vec![0], vec![2]], ""),
        ] {
            let word = |it: &Slot| {
                if it.is_lane {
                    format!("({})", it.node)
                } else {
                    it.node.to_string()
                }
            };
            let columns = lay_out(&needs).into_iter();
            let columns = columns.map(|it| Vec::from_iter(it.iter().map(word)).join(" "));
            assert_eq!(Vec::from_iter(columns).join(" | "), expected, "{needs:?}");
        }
    }
}
