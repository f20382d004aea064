//! Keeps apps' cookies apart from Siesta's, and from each other's.
//!
//! A browser sends a host's cookies to all of its ports. Where apps share a host, a live app's `HttpOnly` cookies, which
//! hold its visitors' sign-ins, get its tag after their names, and are passed to that app alone.

use axum::http::{HeaderMap, HeaderValue, header};
use siesta_events::ProjectId;

use crate::cookies;

const TAG_START: &str = "~app-";

pub fn tag_of(project: ProjectId) -> String {
    format!("{TAG_START}{}", project.0.simple())
}

/// Leaves a request only the cookies that are the app's to see.
pub fn filter_request(headers: &mut HeaderMap, tag: Option<&str>) {
    let for_the_app = |cookie: &[u8]| {
        let (name, rest) = split_name(cookie);
        match tag.and_then(|tag| name.strip_suffix(tag.as_bytes())) {
            Some(untagged) => Some([untagged, rest].concat()),
            None if cookies::is_own(cookie) || is_tagged(name) => None,
            None => Some(cookie.to_vec()),
        }
    };
    let kept: Vec<_> = cookies::sent(headers).filter_map(for_the_app).collect();
    let kept = HeaderValue::from_bytes(&kept.join(&b"; "[..])).ok().filter(|line| !line.is_empty());
    headers.remove(header::COOKIE);
    headers.extend(kept.map(|line| (header::COOKIE, line)));
}

/// Keeps an app's response from touching the cookies of Siesta and of other apps, which are on the same site.
pub fn confine_response(headers: &mut HeaderMap, tag: Option<&str>) {
    let set: Vec<_> = headers.get_all(header::SET_COOKIE).iter().cloned().collect();
    headers.remove(header::SET_COOKIE);
    for cookie in set.iter().flat_map(|cookie| confined(cookie.as_bytes(), tag)) {
        if let Ok(cookie) = HeaderValue::from_bytes(&cookie) {
            headers.append(header::SET_COOKIE, cookie);
        }
    }
    // Its "cookies" means the whole site's, whereas "storage" and "cache" mean the origin's.
    let asked = headers.get_all("clear-site-data").iter().filter_map(|line| line.to_str().ok()).collect::<String>();
    let kinds = [r#""storage""#, r#""cache""#].into_iter().filter(|kind| asked.contains(kind) || asked.contains('*'));
    headers.remove("clear-site-data");
    for kind in kinds {
        headers.append("clear-site-data", HeaderValue::from_static(kind));
    }
}

/// What is set in the place of one cookie.
fn confined(cookie: &[u8], tag: Option<&str>) -> Vec<Vec<u8>> {
    let mut parts = cookie.split(|byte| *byte == b';');
    let (name, value) = split_name(parts.next().unwrap_or_default());
    if cookies::is_own(cookie) || is_tagged(name) {
        return Vec::new();
    }
    let is_called =
        |attribute: &[u8], word: &str| split_name(attribute).0.trim_ascii().eq_ignore_ascii_case(word.as_bytes());
    let attributes: Vec<_> = parts.filter(|attribute| !is_called(attribute, "domain")).collect();
    let with_attributes = |pair: &[&[u8]]| [&[&pair.concat()[..]], &attributes[..]].concat().join(&b';');
    match tag.map(str::as_bytes) {
        None => vec![with_attributes(&[name, value])],
        Some(tag) if attributes.iter().any(|attribute| is_called(attribute, "httponly")) => {
            vec![with_attributes(&[name, tag, value])]
        }
        // A page's script must find this one by its own name. It may be meant to replace or end a tagged one.
        Some(tag) => {
            vec![with_attributes(&[name, value]), [&with_attributes(&[name, tag, b"="]), &b"; Max-Age=0"[..]].concat()]
        }
    }
}

/// The name, and the rest from its `=` on.
fn split_name(pair: &[u8]) -> (&[u8], &[u8]) {
    pair.split_at(pair.iter().position(|byte| *byte == b'=').unwrap_or(pair.len()))
}

fn is_tagged(name: &[u8]) -> bool {
    name.windows(TAG_START.len()).any(|window| window == TAG_START.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(name: header::HeaderName, value: &str) -> HeaderMap {
        HeaderMap::from_iter([(name, value.parse().unwrap())])
    }

    #[test]
    fn a_sign_in_goes_back_only_to_the_app_that_gave_it_and_can_be_ended() {
        let set = |cookie, tag| {
            let mut response = headers(header::SET_COOKIE, cookie);
            confine_response(&mut response, tag);
            response
                .get_all(header::SET_COOKIE)
                .iter()
                .map(|line| line.to_str().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        assert_eq!(set("id=1; Domain=a.b; HttpOnly", Some("~app-a")), ["id~app-a=1; HttpOnly"]);
        assert_eq!(set("id=; Path=/", Some("~app-a")), ["id=; Path=/", "id~app-a=; Path=/; Max-Age=0"]);
        assert_eq!(set("id~app-a=2; HttpOnly", Some("~app-b")), [""; 0]);
        assert_eq!(set("id=1; HttpOnly", None), ["id=1; HttpOnly"]);

        for (tag, seen) in [(Some("~app-a"), "id=1; theme=dark"), (Some("~app-b"), "theme=dark"), (None, "theme=dark")]
        {
            let mut request = headers(header::COOKIE, "id~app-a=1; theme=dark; siesta_7878=x");
            filter_request(&mut request, tag);
            assert_eq!(request[header::COOKIE], seen);
        }
    }
}
