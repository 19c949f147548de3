//! The server that the project's settings name, and which calls go by those settings.

use nodestrike::client::WebAddress;
use nodestrike::internal::{DEFAULT_PORT, server_place, trim_name};

use crate::address;
use crate::dialer::Access;
use crate::failure::BadCall;

pub const ADDRESS: &str = "nodestrike/server/address";
pub const KEY: &str = "nodestrike/server/key";
pub const WEB_ADDRESS: &str = "nodestrike/server/web_address";

pub struct ProjectServer {
    pub address: String,
    pub key: String,
    pub web_address: String,
}

impl ProjectServer {
    /// Fills in what a script has left empty.
    pub fn complete(&self, mut access: Access) -> Result<Access, BadCall> {
        let is_empty = |text: &str| trim_name(text).is_empty();
        let is_project_server = is_empty(&access.address) || address::is_same(&access.address, &self.address);
        if is_empty(&access.address) {
            access.address.clone_from(&self.address);
            if !is_empty(&self.address) && !WebAddress::is_meant(&self.address) {
                server_place(&self.address, DEFAULT_PORT).map_err(|fault| bad_setting(ADDRESS, fault))?;
            }
        }
        // A game on the LAN has a key of its own. Any other address may be the server's under another name.
        let is_another_nearby = !is_project_server && address::is_nearby(&access.address);
        if is_empty(&access.server_key) && !access.trust_any_key && !is_another_nearby {
            access.server_key.clone_from(&self.key);
            access.is_key_from_project = true;
        }
        // Falling back from another server would take the player to the wrong rooms.
        if is_empty(&access.web_address)
            && (is_project_server || (is_empty(&self.address) && !is_another_nearby))
        {
            access.web_address.clone_from(&self.web_address);
            if !is_empty(&self.web_address) {
                self.web_address.parse::<WebAddress>().map_err(|fault| bad_setting(WEB_ADDRESS, fault))?;
            }
        }
        if is_empty(&access.address) && is_empty(&access.web_address) {
            return Err(BadCall::Argument(format!(
                "the address is empty, and so is the project setting {ADDRESS}; give one, or use host_local"
            )));
        }
        Ok(access)
    }
}

fn bad_setting(name: &str, fault: impl std::fmt::Display) -> BadCall {
    BadCall::Argument(format!("the project setting {name} is no good: {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WEB: &str = "wss://play.test";

    fn complete(setting: &str, access: Access) -> [String; 3] {
        let project = ProjectServer { address: setting.into(), key: "key".into(), web_address: WEB.into() };
        let access = project.complete(access).unwrap();
        [access.address, access.server_key, access.web_address]
    }

    fn to(address: &str) -> Access {
        Access { address: address.into(), ..Access::default() }
    }

    #[test]
    fn the_key_is_for_all_but_other_nearby_servers_and_the_web_address_for_the_projects_server_alone() {
        assert_eq!(complete("play.test", to(" ")), ["play.test", "key", WEB]);
        assert_eq!(complete("play.test", to("Play.Test:7777")), ["Play.Test:7777", "key", WEB]);
        assert_eq!(complete("10.0.0.1:7777", to("10.0.0.1")), ["10.0.0.1", "key", WEB]);
        assert_eq!(complete("play.test", to("eu.play.test")), ["eu.play.test", "key", ""]);
        assert_eq!(complete("", to("play.test")), ["play.test", "key", WEB]);
        for nearby in ["localhost", "7777", "192.168.1.2:9000", "[::1]:7777", "Laptop.local"] {
            assert_eq!(complete("play.test", to(nearby)), [nearby, "", ""]);
            assert_eq!(complete("", to(nearby)), [nearby, "", ""]);
        }
    }

    #[test]
    fn an_ill_formed_address_is_blamed_on_its_setting() {
        let project = ProjectServer {
            address: "play.test:port".into(),
            key: String::new(),
            web_address: String::new(),
        };
        assert!(matches!(project.complete(to("")), Err(BadCall::Argument(fault)) if fault.contains(ADDRESS)));
    }

    #[test]
    fn a_scripts_own_options_outrank_the_settings() {
        let own = Access { server_key: "own".into(), web_address: "wss://own.test".into(), ..to("") };
        assert_eq!(complete("play.test", own), ["play.test", "own", "wss://own.test"]);
        assert_eq!(complete("play.test", Access { trust_any_key: true, ..to("") }), ["play.test", "", WEB]);
    }
}
