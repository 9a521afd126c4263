//! The style sheet, the script and the icon, which are part of the binary.

use std::hash::{DefaultHasher, Hash, Hasher};

use actix_web::HttpResponse;
use actix_web::http::header;

use super::refusal::Reply;
use super::visit::Visit;

pub(super) async fn style(visit: &Visit) -> Reply {
    Ok(serve(visit, "text/css; charset=utf-8", include_str!("assets/console.css")))
}

pub(super) async fn script(visit: &Visit) -> Reply {
    Ok(serve(visit, "text/javascript; charset=utf-8", include_str!("assets/console.js")))
}

pub(super) async fn icon(visit: &Visit) -> Reply {
    Ok(serve(visit, "image/svg+xml", include_str!("assets/icon.svg")))
}

/// Browsers ask each time, so that a deploy never leaves new pages with an old style sheet.
fn serve(visit: &Visit, content_type: &'static str, text: &'static str) -> HttpResponse {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let tag = format!("W/\"{:x}\"", hasher.finish());
    let is_known = visit.request.headers().get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag);
    let mut response = if is_known { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    response.insert_header((header::ETAG, tag)).insert_header((header::CACHE_CONTROL, "no-cache"));
    if is_known { response.finish() } else { response.content_type(content_type).body(text) }
}
