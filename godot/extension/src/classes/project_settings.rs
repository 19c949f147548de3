//! The addon's entries in the project's settings.

use godot::classes::ProjectSettings;
use godot::prelude::*;
use godot::register::info::PropertyHint;

use crate::project_server::{ADDRESS, KEY, ProjectServer, WEB_ADDRESS};

/// Has the editor show them, with no plugin to enable. One that is left empty is not saved.
pub fn register() {
    let mut settings = ProjectSettings::singleton();
    for (name, example) in [
        (ADDRESS, "play.example.com:7777"),
        (KEY, "the public key that the server logs"),
        (WEB_ADDRESS, "wss://play.example.com"),
    ] {
        if !settings.has_setting(name) {
            settings.set_setting(name, &"".to_variant());
        }
        settings.set_initial_value(name, &"".to_variant());
        settings.set_as_basic(name, true);
        let info: VarDictionary = vdict! {
            "name" => name,
            "type" => VariantType::STRING.ord(),
            "hint" => PropertyHint::PLACEHOLDER_TEXT.ord(),
            "hint_string" => example,
        };
        settings.add_property_info(&info);
    }
    report_misspellings(&settings);
}

/// With its key's setting misspelt, a game would trust any server.
fn report_misspellings(settings: &Gd<ProjectSettings>) {
    for property in settings.get_property_list().iter_shared() {
        let name = property.get_or_nil("name").to_string();
        let without_feature = name.split('.').next().unwrap_or_default();
        if name.to_lowercase().starts_with("nodestrike/")
            && ![ADDRESS, KEY, WEB_ADDRESS].contains(&without_feature)
        {
            godot_error!(
                "NodeStrike has no project setting {name:?}. It has {ADDRESS}, {KEY} and {WEB_ADDRESS}."
            );
        }
    }
}

/// It follows overrides for features, such as `address.editor`.
pub fn server() -> ProjectServer {
    let settings = ProjectSettings::singleton();
    let read = |name: &str| match settings.has_setting(name) {
        true => settings.get_setting_with_override(name).to_string(),
        false => String::new(),
    };
    ProjectServer { address: read(ADDRESS), key: read(KEY), web_address: read(WEB_ADDRESS) }
}
