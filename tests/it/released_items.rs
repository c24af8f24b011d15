//! Every item that the library crates of release 0.1.0 exported is still there, at the same path.
//!
//! Nothing here runs: a moved or removed item fails the build. Restore it with a `pub use` rather
//! than editing this file. Methods are named too, except those that are generic over a type.

#[expect(unused_imports, reason = "importing them is the test")]
mod applier {
    use secateur_applier::{
        Action, Approval, Basis, Change, Class, Cluster, Error, Event, FieldChange, Installed,
        InstalledObject, Missing, Object, Observer, Options, Outcome, Plan, Release, Review,
        ServedKind, Shown, State, Stop, Target, Untracked, UntrackedObject, Wait, apply, compare,
        orphans, plan, rendered, status,
    };

    fn _methods() {
        let _ = Action::as_str;
        let _ = Class::ALL;
        let _ = Class::as_str;
        let _ = Class::of_status;
        let _ = Cluster::as_account_of;
        let _ = Cluster::client;
        let _ = Cluster::connect;
        let _ = Cluster::forget_discovery;
        let _ = Cluster::from_config;
        let _ = Cluster::get;
        let _ = Error::class;
        let _ = Error::is_busy;
        let _ = Error::is_stale_digest;
        let _ = Error::missing;
        let _ = Error::waiting;
        let _ = Plan::count;
        let _ = Plan::has_changes;
        let _ = Release::engine;
        let _ = Release::new;
        let _ = Release::removal;
        let _ = Stop::is_stopped;
        let _ = Stop::stop;
        let _ = Stop::stopped;
    }
}

#[expect(unused_imports, reason = "importing them is the test")]
mod controller {
    use secateur_controller::{Options, StartError, Webhook, run};
}

#[expect(unused_imports, reason = "importing them is the test")]
mod crds {
    use secateur_crds::{
        ChartRef, Component, ComponentState, ComponentStatus, ENGINE_CRD, Engine, EngineSpec,
        EngineStatus, FieldRule, GitSource, HealthCheck, HealthTest, InternalEngineComponent,
        KubeConfig, KubeConfigSecret, LegacyResource, ManagedResource, Patch, PatchTarget,
        PendingPrune, Prune, PruneMode, RECORD_CRD, RecordSpec, RecordStatus, RepositoryChart,
        Scale, SecretRef, Source, Values, ValuesFrom, ValuesKind, Workload,
    };

    fn _methods() {
        let _ = Component::enabled;
        let _ = Component::externally_managed;
        let _ = Component::namespace;
        let _ = Component::release_name;
        let _ = EngineSpec::adopt;
        let _ = EngineSpec::component;
        let _ = EngineSpec::enabled_components;
        let _ = EngineSpec::interval;
        let _ = EngineSpec::owner_label;
        let _ = EngineSpec::prune_allow_kinds;
        let _ = EngineSpec::prune_limit;
        let _ = EngineSpec::prune_mode;
        let _ = EngineSpec::suspend;
        let _ = HealthTest::status;
        let _ = ValuesFrom::optional;
        let _ = ValuesFrom::values_key;
        let _ = ValuesKind::as_str;
    }
}

#[expect(unused_imports, reason = "importing them is the test")]
mod engine {
    use secateur_engine::{
        Cluster, ClusterError, ClusterRead, Error, History, Loader, ObjectRef, PastRelease,
        Precondition, Request, Resolved,
    };

    fn _methods() {
        let _ = Error::class;
        let _ = History::next;
        let _ = Loader::engine;
        let _ = Loader::engine_to_delete;
        let _ = Loader::history;
        let _ = Loader::load;
        let _ = Loader::new;
        let _ = Loader::with_cluster;
        let _ = Loader::with_max_age;
        let _ = Precondition::check;
        let _ = Request::earlier;
        let _ = Request::resource;
    }
}

#[expect(unused_imports, reason = "importing them is the test")]
mod gotemplate {
    use secateur_gotemplate::format::{
        decode_rune, float, is_print, parse_float, parse_integer, push_rune, quote, to_string,
        write,
    };
    use secateur_gotemplate::{
        Blob, Budget, Call, Evaluator, Failure, Function, Functions, Limits, List, Location, Map,
        Object, Param, Parsed, Str, Type, Value,
    };

    fn _methods() {
        let _ = Budget::fits;
        let _ = Budget::live_bytes;
        let _ = Budget::new;
        let _ = Budget::reserve;
        let _ = Budget::step;
        let _ = Call::arg;
        let _ = Call::args;
        let _ = Call::bool;
        let _ = Call::budget;
        let _ = Call::bytes;
        let _ = Call::evaluator;
        let _ = Call::float;
        let _ = Call::int;
        let _ = Call::list;
        let _ = Call::map;
        let _ = Call::site;
        let _ = Call::string;
        let _ = Call::text;
        let _ = Call::this;
        let _ = Evaluator::add;
        let _ = Evaluator::call;
        let _ = Evaluator::new;
        let _ = Evaluator::run;
        let _ = Evaluator::run_once;
        let _ = Failure::is_limit;
        let _ = Failure::trace;
        let _ = Function::new;
        let _ = Function::variadic;
        let _ = List::ANY;
        let _ = List::INTS;
        let _ = List::STRINGS;
        let _ = List::go_type;
        let _ = List::is_nil;
        let _ = List::new;
        let _ = List::nil;
        let _ = List::typed;
        let _ = Map::ANY;
        let _ = Map::STRINGS;
        let _ = Map::as_type;
        let _ = Map::break_cycles;
        let _ = Map::entries;
        let _ = Map::go_type;
        let _ = Map::is;
        let _ = Map::is_empty;
        let _ = Map::is_nil;
        let _ = Map::keys;
        let _ = Map::len;
        let _ = Map::new;
        let _ = Map::nil;
        let _ = Map::shallow_copy;
        let _ = Map::typed;
        let _ = Str::as_bytes;
        let _ = Str::to_text;
        let _ = Type::named;
        let _ = Value::as_list;
        let _ = Value::as_map;
        let _ = Value::as_string;
        let _ = Value::is_nil;
        let _ = Value::is_true;
        let _ = Value::kind;
        let _ = Value::type_name;
    }
}

#[expect(unused_imports, reason = "importing them is the test")]
mod inventory {
    use secateur_inventory::{
        Contents, ENGINE_LABEL, Entries, FINALIZER, Facts, GroupKind, HASH_ANNOTATION, Keeper,
        ManagedFields, Metadata, OWNER_ID_LABEL, ObjectId, Owner, OwnerReference, Ownership,
        Record, RecordError, hex, sha256, split_api_version,
    };

    fn _methods() {
        let _ = Contents::to_object;
        let _ = GroupKind::api_version;
        let _ = GroupKind::object;
        let _ = GroupKind::of;
        let _ = GroupKind::pair;
        let _ = Keeper::of;
        let _ = Metadata::annotation;
        let _ = Metadata::is_terminating;
        let _ = Metadata::label;
        let _ = ObjectId::key;
        let _ = Owner::is_tied_to_operator;
        let _ = Owner::labels;
        let _ = Owner::of;
        let _ = Owner::ownership;
        let _ = Owner::owns;
        let _ = Owner::parent_of;
        let _ = Owner::references_without_operator;
        let _ = Owner::selector;
        let _ = Record::foreign_finalizers;
        let _ = Record::has_our_finalizer;
        let _ = Record::is_marked;
        let _ = Record::parse;
    }
}

#[expect(unused_imports, reason = "importing them is the test")]
mod renderer {
    use secateur_renderer::yaml::documents;
    use secateur_renderer::{
        Capabilities, Chart, Context, Dependency, Error, Files, Listing, ListingOptions, Lookup,
        Manifest, Overrides, Package, Rendered, VersionError, VersionRange, isolate_tera,
        manifest_files, serve_tera,
    };

    fn _methods() {
        let _ = Capabilities::with_kube_version;
        let _ = Chart::from_archive;
        let _ = Chart::from_files;
        let _ = Chart::load;
        let _ = Chart::missing_dependencies;
        let _ = Chart::templates_only;
        let _ = Chart::with_dependency;
        let _ = Listing::files;
        let _ = Listing::render;
        let _ = Listing::sources;
        let _ = Listing::text;
        let _ = Listing::text_of;
        let _ = Manifest::read_all;
        let _ = Overrides::merge_file;
        let _ = Overrides::set;
        let _ = Overrides::set_json;
        let _ = Overrides::set_literal;
        let _ = Overrides::set_string;
        let _ = Package::digest;
        let _ = Package::render;
        let _ = VersionRange::is_one_version;
        let _ = VersionRange::matches;
        let _ = VersionRange::parse;
    }
}

#[expect(unused_imports, reason = "importing them is the test")]
mod sandbox {
    use secateur_sandbox::{Controllers, Error, Options, Sandbox};

    fn _methods() {
        let _ = Sandbox::kubeconfig;
        let _ = Sandbox::restart_api_server;
        let _ = Sandbox::restart_controllers;
        let _ = Sandbox::start;
        let _ = Sandbox::stop_api_server;
        let _ = Sandbox::url;
    }
}

#[expect(unused_imports, reason = "importing them is the test")]
mod source {
    use secateur_source::{
        Archive, Class, Commit, ContentId, Credentials, Error, Fetcher, Kind, Mode, Options, Range,
        Reference, Remote, Repository, Tree, Version,
    };

    fn _methods() {
        let _ = Error::class;
        let _ = Fetcher::git;
        let _ = Fetcher::git_history;
        let _ = Fetcher::helm_chart;
        let _ = Fetcher::invalidate;
        let _ = Fetcher::mode;
        let _ = Fetcher::new;
        let _ = Fetcher::oci_chart;
        let _ = Options::new;
        let _ = Repository::containing;
        let _ = Repository::history;
        let _ = Repository::is_bare;
        let _ = Repository::open;
        let _ = Repository::tags;
        let _ = Repository::tree;
        let _ = Tree::anywhere;
        let _ = Tree::commit;
        let _ = Tree::content_id;
        let _ = Tree::files;
        let _ = Tree::kind;
        let _ = Tree::label;
        let _ = Tree::list;
        let _ = Tree::read;
        let _ = Tree::subtree;
    }
}
