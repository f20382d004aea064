//! Servers that speak one API still differ in what they accept. Their refusals say how, and the next request allows for
//! it.

use siesta_events::{ModelError, ModelErrorKind, Quirk};

use super::{Api, errors};

/// What a refusal says, in lower case, when a server has the quirk.
const SYMPTOMS: &[(Api, Quirk, &[&str])] = &[
    (Api::Responses, Quirk::NoReasoningSummary, &["reasoning.summary", "reasoning summaries"]),
    (Api::Chat, Quirk::MaxCompletionTokens, &["max_completion_tokens"]),
    (Api::Chat, Quirk::NoStreamOptions, &["stream_options"]),
    (Api::Chat, Quirk::ReasoningContent, &["reasoning_content"]),
    (Api::Chat, Quirk::ThoughtSignature, &["thought_signature", "thought signature"]),
    (Api::Chat, Quirk::ShortCallIds, &["length of 9", "length 9"]),
];

/// The quirk that explains this error, unless the request already allowed for it.
pub fn explaining(error: &ModelError, api: Api, known: &[Quirk]) -> Option<Quirk> {
    let said = error.message.to_lowercase();
    let is_rejected = error.kind == ModelErrorKind::Rejected;
    let mut suspects = Vec::new();
    for (of_api, quirk, phrases) in SYMPTOMS {
        if is_rejected && *of_api == api && phrases.iter().any(|phrase| said.contains(phrase)) {
            suspects.push(*quirk);
        }
    }
    // A chat template words this as its author liked, and llama.cpp passes it on with a 500.
    let names_roles = said.contains("role") || (said.contains("user") && said.contains("tool"));
    let is_about_order =
        said.contains("roles must alternate") || (error.message.starts_with(errors::UNEXPLAINED) && names_roles);
    if api == Api::Chat && is_about_order {
        suspects.push(Quirk::AlternatingRoles);
    }
    // Ollama's own 404 quotes the model that it lacks.
    let lacks_the_route =
        (said.contains("(404)") || said.contains("(405)")) && !said.contains("model '") && !said.contains("model \"");
    if api == Api::Ollama && is_rejected && (lacks_the_route || said.contains(errors::NO_STREAM)) {
        suspects.push(Quirk::NoOllamaApi);
    }
    suspects.into_iter().find(|quirk| !known.contains(quirk))
}
