//! The browser's types are made from the Rust ones. Run with `UPDATE_GENERATED=1` to rewrite them.

use std::collections::BTreeMap;

use siesta_api::wire;
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_none() {
            return;
        }
        let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
        if self.by_name.insert(T::ident(&self.config), declaration).is_none() {
            T::visit_dependencies(self);
        }
    }
}

macro_rules! declare {
    ($($root:ty),* $(,)?) => {{
        let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
        $(all.visit::<$root>();)*
        all.by_name.into_values().collect::<Vec<_>>().join("\n")
    }};
}

#[test]
fn the_generated_types_match_the_rust_ones() {
    let declarations = declare!(
        siesta_events::Event,
        siesta_events::Body,
        wire::AccountChanges,
        wire::AccountList,
        wire::AuthOptions,
        wire::InvitationCreated,
        wire::InvitationList,
        wire::NewInvitation,
        wire::NewToken,
        wire::PasswordChange,
        wire::PasswordReset,
        wire::EmailChange,
        wire::LinkCheck,
        wire::OpenLink,
        wire::ModelSharing,
        wire::ResetCreated,
        wire::ResetList,
        wire::SignIn,
        wire::SignUp,
        wire::TokenCreated,
        wire::TokenList,
        wire::ApprovalAnswer,
        wire::JobModel,
        wire::PlanChanges,
        wire::PlanSteer,
        wire::LatestPlan,
        wire::NewChannel,
        wire::ChannelList,
        wire::ChannelCreated,
        wire::MemberList,
        wire::NewMember,
        wire::EnvChanges,
        wire::EnvNames,
        wire::GitImport,
        wire::GitRemote,
        wire::GitRemoteChanges,
        wire::PullRequest,
        wire::Imported,
        wire::PublishRequest,
        wire::PushRequest,
        wire::Pushed,
        wire::Secrets,
        wire::Site,
        wire::Address,
        wire::SiteChange,
        wire::SiteSettings,
        wire::SiteSettingsChanges,
        wire::Live,
        wire::LiveChanges,
        wire::LiveLog,
        wire::DataRestore,
        wire::DataRestored,
        wire::Databases,
        wire::DataRows,
        wire::Outbox,
        wire::BranchList,
        wire::BranchRequest,
        wire::Branched,
        wire::CancelRequest,
        wire::CommitList,
        wire::FileEdit,
        wire::PlanAcceptance,
        wire::QueuedEdit,
        wire::RestoreRequest,
        wire::SentRequest,
        wire::Cancelling,
        wire::CommitDiff,
        wire::FileList,
        wire::JobList,
        wire::Me,
        wire::ModelList,
        wire::NewModel,
        wire::NewProject,
        wire::NewTurn,
        wire::OllamaModels,
        wire::ProblemDocument,
        wire::ProjectChanges,
        wire::ProjectCreated,
        wire::ProjectList,
        wire::Session,
        wire::TokenSignIn,
        wire::TurnAccepted,
    );
    let expected = format!("// Generated from the Rust types by `make generate`. Do not edit.\n\n{declarations}");
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../web/src/api/generated.ts");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == expected, "{path} is out of date: run `make generate`");
}
