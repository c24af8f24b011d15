//! Which subcharts take part in a render, under which names, and what their parents import.

use secateur_gotemplate::{Budget, Failure, Map, Value};

use super::at_path;
use super::coalesce::{Nulls, copy_map, fill, over_defaults};
use crate::chart::metadata::Requirement;

use crate::limits::{SUBCHARTS, YAML_DEPTH};
use crate::{Chart, VersionRange, convert};

/// A chart in one place of the tree. With aliases, one chart can be in several.
#[derive(Clone)]
pub(crate) struct Instance<'a> {
    pub(crate) chart: &'a Chart,
    pub(crate) name: String,
    /// Replaced but never changed, so that instances can share it.
    pub(super) defaults: Map,
    pub(crate) requirements: Option<Vec<Requirement>>,
    pub(crate) subcharts: Vec<Instance<'a>>,
}

impl<'a> Instance<'a> {
    /// The tree of the charts that these values enable.
    pub(crate) fn resolve(chart: &'a Chart, given: &Map, budget: &Budget) -> Result<Self, Failure> {
        let mut root = Self::new(chart);
        let mut count = root.count() - 1;
        root.select(given, "", &mut count, budget)?;
        root.import_values(budget)?;
        Ok(root)
    }

    fn new(chart: &'a Chart) -> Self {
        Self {
            chart,
            name: chart.name().to_owned(),
            defaults: convert::from_json_map(&chart.0.values),
            requirements: chart.0.metadata.dependencies.clone(),
            subcharts: chart.0.subcharts.iter().map(Self::new).collect(),
        }
    }

    fn count(&self) -> usize {
        1 + self.subcharts.iter().map(Self::count).sum::<usize>()
    }

    fn satisfies(&self, requirement: &Requirement) -> bool {
        let version = &self.chart.0.metadata.version;
        self.name == requirement.name
            && VersionRange::parse(&requirement.version).is_ok_and(|range| range.matches(version))
    }

    /// `prefix` is the path of this chart's values within `given`, and `count` that of all subcharts.
    fn select(
        &mut self,
        given: &Map,
        prefix: &str,
        count: &mut usize,
        budget: &Budget,
    ) -> Result<(), Failure> {
        let Some(mut requirements) = self.requirements.take() else {
            return Ok(());
        };
        self.apply_aliases(&mut requirements, count)?;
        let values = over_defaults(self, given, Nulls::Remove, budget)?;
        for requirement in &mut requirements {
            requirement.enabled = is_enabled(requirement, &values, prefix);
            if !requirement.enabled {
                self.subcharts.retain(|sub| sub.name != requirement.name);
            }
        }
        for subchart in &mut self.subcharts {
            subchart.select(
                &values,
                &format!("{prefix}{}.", subchart.name),
                count,
                budget,
            )?;
        }
        requirements.retain(|requirement| requirement.enabled);
        self.requirements = Some(requirements).filter(|kept| !kept.is_empty());
        Ok(())
    }

    /// A subchart that no requirement asks for stays, under its own name.
    fn apply_aliases(
        &mut self,
        wanted: &mut [Requirement],
        count: &mut usize,
    ) -> Result<(), Failure> {
        let (asked_for, others): (Vec<_>, _) = (self.subcharts.drain(..))
            .partition(|subchart| wanted.iter().any(|one| subchart.satisfies(one)));
        self.subcharts = others;
        *count -= asked_for.iter().map(Self::count).sum::<usize>();
        for requirement in wanted {
            let name = requirement.local_name().to_owned();
            if let Some(found) = asked_for.iter().find(|sub| sub.satisfies(requirement)) {
                *count += found.count();
                if *count > SUBCHARTS {
                    return Err(Failure::new(format!(
                        "aliases make more than {SUBCHARTS} subcharts, which is the limit"
                    )));
                }
                let name = name.clone();
                self.subcharts.push(Self {
                    name,
                    ..found.clone()
                });
            }
            requirement.name = name;
        }
        Ok(())
    }

    /// Makes the subcharts' defaults part of this chart's, and lays the imported tables under them.
    fn import_values(&mut self, budget: &Budget) -> Result<(), Failure> {
        for subchart in &mut self.subcharts {
            subchart.import_values(budget)?;
        }
        let Some(requirements) = &self.requirements else {
            return Ok(());
        };
        let mut defaults = over_defaults(self, &Map::new(), Nulls::Keep, budget)?;
        let imported = Map::new();
        for requirement in requirements {
            for import in &requirement.imports {
                let path = format!("{}.{}", requirement.name, import.child);
                if let Some(Value::Map(table)) = at_path(&defaults, &path) {
                    fill(
                        &imported,
                        &wrap(table, &import.parent)?,
                        Nulls::Keep,
                        budget,
                    )?;
                }
            }
        }
        if !imported.is_empty() {
            defaults = copy_map(&defaults, Nulls::Keep, budget)?;
            fill(&defaults, &imported, Nulls::Keep, budget)?;
        }
        self.defaults = defaults;
        Ok(())
    }
}

/// The first condition that is a boolean decides. Failing that, one true tag beats any false ones.
fn is_enabled(requirement: &Requirement, values: &Map, prefix: &str) -> bool {
    let boolean = |value| match value {
        Some(Value::Bool(value)) => Some(value),
        _ => None,
    };
    let mut conditions = requirement.condition.trim().split(',');
    let by_condition =
        conditions.find_map(|path| boolean(at_path(values, &format!("{prefix}{path}"))));
    let by_tags = || {
        let tags = values.get("tags")?;
        let set = requirement.tags.iter();
        set.filter_map(|tag| boolean(tags.as_map()?.get(tag))).max()
    };
    by_condition.or_else(by_tags).unwrap_or(true)
}

/// A map that has `table` at `path`.
fn wrap(table: Map, path: &str) -> Result<Map, Failure> {
    if path.matches('.').count() > YAML_DEPTH {
        let problem = format!("an import-values path has more than {YAML_DEPTH} parts");
        return Err(Failure::new(problem));
    }
    let keys = path.rsplit('.').filter(|_| path != ".");
    Ok(keys.fold(table, |inner, key| Map::from_iter([(key, inner.into())])))
}
