"""Every key of a script's meta.yaml, declared once.

Loading, `mlc lint`, docs/meta.schema.json and the tables of the meta.yaml reference all read this.
"""

from __future__ import annotations

from mlc.catalog.shapes import ANYTHING, Either, ListOf, MapOf, OneOf, Scalar, Section, Shape

SCRIPT_AUTOMATION = {"automation_alias": "script", "automation_uid": "5b4e0237da074764"}

TEXT = Scalar("text", str)
NUMBER = Scalar("a number", int, float)
VALUE = Scalar("text or a number", str, int, float)
SWITCH = Scalar("true or false", bool, str, int)
STRICT_SWITCH = Scalar("true or false", bool)
TEXTS = ListOf(TEXT, "a list of text")
VALUES = ListOf(Scalar("a single value", str, int, float, bool), "a list")
MAPPING = MapOf(ANYTHING)

SCRIPT = Section("script", required=("alias", "uid", *SCRIPT_AUTOMATION))
VARIATION = Section("variation")
VERSION = Section("version")
DEPENDENCY = Section("dependency", open=True)
INPUT = Section("input")
OFFER = Section("offer")
NEEDS = Section("needs")
SERVICE = Section("service")
UPDATE = Section("update")
DOCKER = Section("docker")
TESTS = Section("tests")
TEST = Section("test", open=True)
CACHE_TAG = Section("cache_tag", required=("env",))
COMPAT = Section("compat")
EXTENSION = Section("extension", required=("extends", "variations"))

DEPENDENCIES = ListOf(DEPENDENCY, "a list of dependencies")
COMBINATIONS = ListOf(VALUES, "a list of lists")
VARIATIONS = MapOf(VARIATION, "a mapping of variations")
_NAMES = "`true`, a name, or a list or mapping of names"
OFFERS = Either(MapOf(OFFER), ListOf(TEXT, _NAMES, Scalar(_NAMES, str, bool)), _NAMES)

CONDITION_KEYS: dict[str, tuple[Shape, str]] = {
    "enable_if_env": (MAPPING, "Applies only if every listed env key has one of its values."),
    "enable_if_any_env": (MAPPING, "Applies only if some listed env key has one of its values."),
    "skip_if_env": (MAPPING, "Is skipped if every listed env key has one of its values."),
    "skip_if_any_env": (MAPPING, "Is skipped if some listed env key has one of its values."),
}

# What a script, a variation, a version and a conditional update may all set.
SETTING_KEYS: dict[str, tuple[Shape, str]] = {
    "env": (MAPPING, "Env keys to set. `<<<KEY>>>` in a value stands for another key."),
    "default_env": (MAPPING, "Env keys to set where they have no value yet."),
    "const": (MAPPING, "Env keys that dependencies and hooks cannot change."),
    "state": (MAPPING, "Nested data to merge into the state."),
    "const_state": (MAPPING, "State that dependencies and hooks cannot change."),
    "ad": (MAPPING, "Changes to this script's own dependency entries, by their `names`."),
    "add_deps": (MAPPING, "The long spelling of `ad`."),
    "adr": (MAPPING, "Changes to dependency entries at any depth. No effect at the top level."),
    "add_deps_recursive": (MAPPING, "The long spelling of `adr`."),
    "default_variations": (MAPPING, "The variation to use for each group that has none yet."),
    "docker": (DOCKER, "Settings for `mlc docker script`."),
    "apptainer": (MAPPING, "Settings for the community library's Apptainer scripts."),
}

# What a script, a variation and a version may all set.
BLOCK_KEYS: dict[str, tuple[Shape, str]] = {
    **SETTING_KEYS,
    "cache": (SWITCH, "Keep the result and reuse it."),
    "cache_expiration": (VALUE, "How long a cached result lasts: `30m`, `12h` or `5d`."),
    "deps": (DEPENDENCIES, "Scripts to run first, in order."),
    "prehook_deps": (DEPENDENCIES, "Scripts to run between `preprocess` and the run file."),
    "posthook_deps": (DEPENDENCIES, "Scripts to run between the run file and `postprocess`."),
    "post_deps": (DEPENDENCIES, "Scripts to run last."),
    "new_env_keys": (TEXTS, "The env keys to export: names, globs, `+PATH` or `<<<KEY>>>`."),
    "new_state_keys": (TEXTS, "The state keys to export."),
    "input_mapping": (MapOf(TEXT), "For an open script, the env key that each flag sets."),
    "update_meta_if_env": (
        ListOf(UPDATE, "a list of updates"),
        "Settings that apply when env has given values.",
    ),
    "script_name": (TEXT, "The run file's name without `.sh`; `run` by default."),
    "default_version": (VALUE, "The version to use when none is asked for."),
    "needs": (NEEDS, "What the step needs, checked before the first costly step."),
    "remote_run": (MAPPING, "Settings for runs over SSH."),
    "file_path_env_keys": (TEXTS, "Env keys that name files, whose folders a container mounts."),
    "folder_path_env_keys": (TEXTS, "Env keys that name folders to mount in a container."),
    "warning": (TEXT, "A warning to show when the script runs."),
}

VERSION_KEYS: dict[str, tuple[Shape, str]] = {
    "version": (VALUE, "The exact version wanted."),
    "version_min": (VALUE, "The lowest version accepted."),
    "version_max": (VALUE, "The highest version accepted."),
    "version_max_usable": (VALUE, "The version to take when the default is above `version_max`."),
}

# What only a script with `sealed: true` uses.
SEALED_KEYS: dict[str, tuple[Shape, str]] = {
    "sealed": (STRICT_SWITCH, "The script sees only its inputs and its dependencies' exports."),
    "inputs": (MapOf(INPUT, "a mapping of inputs"), "The flags that the script takes."),
    "probe": (STRICT_SWITCH, "It only looks or computes, so it also runs in a dry run."),
    "portable": (STRICT_SWITCH, "Its cache entry is good on the host and in containers alike."),
    "measures": (STRICT_SWITCH, "It is a measurement: it runs alone, and `--prefetch` skips it."),
    "service": (SERVICE, "It is a program that a caller's step starts, and this says how."),
    "preferred": (
        STRICT_SWITCH,
        "It runs in place of a repo's script with the same tags, if it accepts the whole request.",
    ),
    "yields_to_repo": (
        MapOf(VALUES),
        "Flag values (`*` is any) for which `preferred` does not apply.",
    ),
    "handover_note": (TEXT, "What to say when a repo's script runs in place of a `preferred` one."),
    "community_has_more": (
        STRICT_SWITCH,
        "When it refuses a request, the error suggests the community's script with the same tags.",
    ),
    "packages": (TEXTS, "Python packages whose files count as part of the script."),
    "offers": (OFFERS, "The names that it adds to other scripts' choices; `true` is its alias."),
    "facts": (MAPPING, "What callers are told about its offers. The engine does not read it."),
    "checks_facts": (
        MapOf(TEXT),
        "Built-in scripts only: for each tag, the function that lints an offer's facts.",
    ),
    "reads_env": (
        TEXTS,
        "The env keys that its code reads. A row that sets another key gets a warning.",
    ),
    "rows_from": (TEXTS, "Aliases of other scripts whose `extends` files apply to this one too."),
    "no_effect_env": (TEXTS, "`--env` keys that are accepted with a note that they do nothing."),
    "no_effect_inputs": (TEXTS, "Flags that are accepted with a note that they do nothing."),
    "no_effect_adr": (TEXTS, "Globs for `NAME.KEY=VALUE` of `--adr` that get such a note too."),
}

SCRIPT.keys = {
    "alias": (TEXT, "The script's name, the same as its folder's."),
    "uid": (TEXT, "Sixteen random hex digits, in quotes."),
    "automation_alias": (TEXT, "Always `script`."),
    "automation_uid": (TEXT, "Always `5b4e0237da074764`."),
    "name": (TEXT, "One line that says what the script does."),
    "tags": (TEXTS, "A request selects the script by naming some of these."),
    "sort": (NUMBER, "Of several matching scripts, the lowest runs; 0 by default."),
    "variations": (VARIATIONS, "Options that a request selects as `_NAME`."),
    "default_variation": (VALUE, "The variation to use when the request names none."),
    "valid_variation_combinations": (COMBINATIONS, "One of these lists must be wholly selected."),
    "invalid_variation_combinations": (COMBINATIONS, "None of these may be wholly selected."),
    "tiers": (TEXTS, "Variation families that take any number, rounded down to a declared one."),
    "versions": (MapOf(VERSION, "a mapping of versions"), "Settings for each version."),
    **VERSION_KEYS,
    "parallel_safe": (STRICT_SWITCH, "It may run at once with neighbours that are marked so."),
    "can_force_cache": (SWITCH, "A caller's `force_cache` caches this script."),
    "extra_cache_tags_from_env": (
        ListOf(CACHE_TAG, "a list of mappings"),
        "Env values that tell cache entries apart, each as `env` and `prefix`.",
    ),
    "input_description": (MAPPING, "For each flag of an open script, its `desc` and `is_path`."),
    "local_env_keys": (TEXTS, "Env keys to hide from dependencies."),
    "clean_env_keys_post_deps": (TEXTS, "Env keys to hide from `post_deps`."),
    "env_key_mappings": (MapOf(TEXT), "Copies each key with one prefix to a key with another."),
    "predeps": (SWITCH, "With `false`, customize.py is not loaded until `deps` have run."),
    "customize": (ANYTHING, "Data for the hooks, as `i['customize']`."),
    "clean_files": (TEXTS, "Files to delete before `preprocess`."),
    "clean_output_files": (TEXTS, "Files to delete before the cache is consulted."),
    "print_files_if_script_error": (TEXTS, "Files to show when the run file fails."),
    "print_env_at_the_end": (MAPPING, "Env keys to print after the run, each with its label."),
    "warnings": (TEXTS, "Warnings to show when the script runs."),
    "mlc_compat": (ListOf(COMPAT, "a list of mappings"), "The mlcflow versions that it needs."),
    "tests": (TESTS, "The runs that `mlc test script` makes."),
    **SEALED_KEYS,
    **BLOCK_KEYS,
    **dict.fromkeys(
        (
            *("category", "category_sort", "developers", "min_mlc_version", "private"),
            *("sudo_install", "tags_help", "variation_groups_order", "variation_tags_alias"),
        ),
        (ANYTHING, "Describes the script; no effect on a run."),
    ),
}

VARIATION.keys = {
    "description": (TEXT, "One line for `--help`."),
    "group": (TEXT, "At most one variation of a group is selected."),
    "default": (SWITCH, "Selected when no other member of its group is."),
    "base": (VALUES, "Variations that this one selects too, and overrides."),
    "alias": (VALUE, "The variation that this name stands for."),
    "for_rows_that_set": (
        MapOf(MAPPING),
        "By env key, the `default_variations` for a user's row that sets it; `#` is its value.",
    ),
    "exclude-in-test": (SWITCH, "Left out of `test-all-variations`."),
    "required_disk_space": (ANYTHING, "Describes the variation; no effect on a run."),
    **BLOCK_KEYS,
}

VERSION.keys = BLOCK_KEYS
UPDATE.keys = {**CONDITION_KEYS, **SETTING_KEYS}

DEPENDENCY.keys = {
    "tags": (TEXT, "The script and its variations, separated by commas."),
    "names": (ListOf(VALUE, "a list of text", TEXT), "Handles for `--ad.NAME` and `--adr.NAME`."),
    **CONDITION_KEYS,
    "skip_if_fake_run": (SWITCH, "Is skipped under `--fake_run`."),
    "skip_inside_docker": (SWITCH, "In `docker.deps`: runs on the host only."),
    "dynamic": (SWITCH, "Also runs when the parent comes from the cache."),
    "continue_on_error": (SWITCH, "The parent goes on if this fails."),
    **VERSION_KEYS,
    "reuse_version": (SWITCH, "Hands on the parent's version and bounds."),
    **{key: (MAPPING, f"The child's own `{key}`.") for key in ("env", "const", "state")},
    "const_state": (MAPPING, "The child's own `const_state`."),
    "force_env_keys": (TEXTS, "Hidden env keys that the child sees after all."),
    "force_new_env_keys": (TEXTS, "Replaces the child's `new_env_keys`."),
    "force_new_state_keys": (TEXTS, "Replaces the child's `new_state_keys`."),
    "update_tags_from_env": (TEXTS, "Env keys whose values are added as tags."),
    "update_tags_from_env_with_prefix": (
        MapOf(ListOf(TEXT, "a list of text", TEXT)),
        "For each prefix, the env keys whose values are added as tags.",
    ),
    "update_tags_if_env": (MapOf(MAPPING), "Tags to add, each under its own conditions."),
    "update_meta_if_env": (ListOf(UPDATE, "a list of updates"), "Updates to the parent's env."),
    "inherit_variation_tags": (SWITCH, "The child gets the parent's variations."),
    "skip_inherit_variation_groups": (TEXTS, "Groups whose variation the child does not get."),
    "force_cache": (SWITCH, "Caches a child that has `can_force_cache`."),
    "extra_cache_tags": (TEXT, "Tags that tell the child's cache entries apart."),
    "cache_expiration": (VALUE, "How long the child's cached result lasts."),
    "inherit_cache_expiration": (SWITCH, "The child's result lasts as long as the parent's."),
    **{key: SETTING_KEYS[key] for key in ("ad", "add_deps", "add_deps_recursive")},
    "adr": (MAPPING, "Changes to the child's dependency entries, at any depth."),
    "for_each": (MapOf(TEXT), "Sealed: `{KEY: LIST_KEY}` repeats the entry for each item."),
    "pass_inputs": (
        ListOf(TEXT, "`true` or a list of text", STRICT_SWITCH),
        "Sealed: hands on the given inputs that the child also declares, or those listed.",
    ),
    "pass_request": (TEXT, "Sealed: the child's input that gets the parent's request, as JSON."),
    "offer": (TEXT, "Sealed: in place of `tags`, the input whose chosen offer is to run."),
    "as": (TEXT, "Sealed: with `offer`, the env key that gets the offer's description."),
    "pass_offer_inputs": (TEXTS, "Sealed: hands on the given flags of these inputs' offers."),
    "exports": (MapOf(TEXT), "Sealed: `{NEW: KEY}` also keeps the child's export under a new key."),
}

INPUT.keys = {
    "type": (
        OneOf("str", "int", "float", "bool", "list", "path", "output"),
        "`str` by default. Both kinds of path are made absolute; the size and time of what a "
        "`path` names are part of the cache key.",
    ),
    "description": (TEXT, "One line for `--help`."),
    "default": (ANYTHING, "The value when the flag is not given."),
    "required": (STRICT_SWITCH, "Leaving it out is an error."),
    "env": (TEXT, "The env key that holds the value, for templates, run.sh and `--env.KEY`."),
    "choices": (VALUES, "The values accepted, in any letter case."),
    "min": (NUMBER, "The lowest number accepted."),
    "max": (NUMBER, "The highest number accepted."),
    "aliases": (TEXTS, "Other names for the flag."),
    "value_aliases": (MAPPING, "Other spellings of values, each with the value it stands for."),
    "secret": (STRICT_SWITCH, "The value is masked in all output and never stored."),
    "choices_from": (TEXT, "Tags. What the scripts with these tags offer are choices too."),
    "offer_flags": (STRICT_SWITCH, "With `false`, those scripts' flags are not added to this one."),
    "as_variation": (STRICT_SWITCH, "`_VALUE` means `--NAME=VALUE`, and may stand in rows."),
    "tuning": (STRICT_SWITCH, "In an offer: tells the caller that the flag tunes it."),
    "chooses": (STRICT_SWITCH, "In an offer: giving the flag chooses the offer."),
    "in_place_of": (TEXTS, "With `chooses`: it does so even if one of these names was given."),
}

OFFER.keys = {
    "description": (TEXT, "One line for listings; by default the script's `name`."),
    "aliases": (TEXTS, "Other spellings of the name."),
    "facts": (MAPPING, "Facts of this name alone, which replace the script's key by key."),
    "fallback": (STRICT_SWITCH, "It is left out when another script of its repo offers the name."),
    "yields_to_repo": (STRICT_SWITCH, "A `preferred` caller gives way when this is chosen."),
}

NEEDS.keys = {
    "disk": (VALUE, "Free disk space, such as `2 GB`."),
    "download": (VALUE, "How much the step downloads."),
    "memory": (VALUE, "Main memory."),
    "gpu": (Scalar("a number", int, bool), "How many GPUs."),
    "credentials": (TEXTS, "Environment variables that must be set, such as `HF_TOKEN`."),
}

SERVICE.keys = {
    "command": (
        VALUES,
        "The program and its arguments. `<<<KEY>>>` stands for an env key, or for "
        "`MLC_SERVICE_HOST`, `MLC_SERVICE_PORT` or `MLC_SERVICE_REPLICA`, which counts from 0.",
    ),
    "env": (MAPPING, "Environment variables to add to the user's and those three."),
    "ready": (TEXT, "An HTTP path that answers 200 once it is ready; by default the port opens."),
    "timeout": (VALUE, "How long it may take to be ready; `5m` by default."),
    "replicas": (VALUE, "How many copies to start, up to 1,024; 1 by default."),
    "gpus": (VALUE, "How many of the visible GPUs each replica gets to itself."),
    "gpu_variable": (TEXT, "The variable that selects them; `CUDA_VISIBLE_DEVICES` by default."),
}

TESTS.keys = {
    "run_inputs": (ListOf(TEST, "a list of mappings"), "The runs; other keys are their flags."),
    "needs_pat": (ANYTHING, "Describes the tests; no effect on a run."),
}

TEST.keys = {
    "id": (VALUE, "A name for `--test_input_id`."),
    "variations_list": (VALUES, "Runs once for each item, a comma-separated set of variations."),
    "test-all-variations": (SWITCH, "Runs once for each variation that is in no group."),
}

CACHE_TAG.keys = {"env": (TEXT, "The env key."), "prefix": (TEXT, "Put before each value.")}

COMPAT.keys = {
    "min_version": (VALUE, "The lowest mlcflow version that the script works with."),
    "message": (TEXT, "What to say to users of a lower one."),
    "fail": (SWITCH, "Stop instead of warning."),
}

EXTENSION.keys = {
    "extends": (TEXT, "The alias of the scripts to add to."),
    "variations": (VARIATIONS, "The variations to add."),
}

DOCKER.keys = {
    "run": (SWITCH, "With `false`, the script is not run in a container."),
    "real_run": (SWITCH, "With `false`, the image build runs only the dependencies."),
    "required": (SWITCH, "The script runs only in its container."),
    "deps": (DEPENDENCIES, "Scripts to run on the host first."),
    "build_deps": (DEPENDENCIES, "Scripts to run before the image is built."),
    "mounts": (TEXTS, "`HOST:CONTAINER` pairs, in which `${{ KEY }}` stands for an env key."),
    **dict.fromkeys(
        ("env", "default_env", "build_env", "input_mapping"),
        (MAPPING, "Env for the container, the host's dependencies and the build."),
    ),
    **dict.fromkeys(
        (
            *("base_image", "os", "os_version", "image_name", "image_repo", "image_tag"),
            *("image_tag_extra", "user", "path", "cache", "copy_files", "extra_sys_deps"),
            *("run_final_cmds", "fake_run_deps", "skip_input_for_fake_run", "gh_token"),
            *("mlc_repo", "mlc_repo_branch", "mlc_repo_path", "mlc_repo_flags", "mlc_repos"),
            *("skip_mlc_sys_upgrade", "split_mlc_run_cmd", "system_site_packages"),
            *("image", "rebuild", "push_image"),
        ),
        (ANYTHING, "How the image is built; `--docker_KEY` overrides each."),
    ),
    **dict.fromkeys(
        (
            *("all_gpus", "num_gpus", "device", "port_maps", "shm_size", "privileged"),
            *("extra_run_args", "pre_run_cmds", "run_cmd_prefix", "skip_run_cmd", "input_paths"),
            *("detached", "dt", "interactive", "it", "keep_detached", "reuse_existing"),
            *("pass_user_id", "pass_user_group", "use_host_user_id", "use_host_group_id"),
            *("use_google_dns", "pass_docker_to_script", "mount_current_dir", "network"),
            *("memlock", "memory", "run_override"),
        ),
        (ANYTHING, "How the container is run; `--docker_KEY` overrides each."),
    ),
}

SECTIONS = (
    *(SCRIPT, VARIATION, VERSION, DEPENDENCY, INPUT, OFFER, NEEDS, SERVICE),
    *(UPDATE, DOCKER, TESTS, TEST, CACHE_TAG, COMPAT),
)


def fatal_problem(meta: object, section: Section = SCRIPT) -> str | None:
    """Why this meta cannot be run, if it cannot. Unknown keys and empty values are tolerated."""
    return next((flaw.message for flaw in section.flaws(meta, ()) if not flaw.unknown_in), None)


def json_schema() -> dict[str, object]:
    """The declarations as JSON Schema, draft 7, which editors' YAML support reads."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An MLC script's meta.yaml",
        **SCRIPT.definition(),
        "definitions": {section.name: section.definition() for section in SECTIONS[1:]},
    }
