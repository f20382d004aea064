// The `Content-Type` of a file, by its name.

import path from "node:path";

const EXTENSIONS = {
  "text/html": "html htm",
  "text/css": "css",
  "text/javascript": "js mjs cjs",
  "text/plain": "txt glsl",
  "text/markdown": "md",
  "text/csv": "csv",
  "text/xml": "xml",
  "text/vtt": "vtt",
  "text/calendar": "ics",
  "application/json": "json map",
  "application/geo+json": "geojson",
  "application/manifest+json": "webmanifest",
  "application/xhtml+xml": "xhtml",
  "application/pdf": "pdf",
  "application/wasm": "wasm",
  "application/zip": "zip",
  "image/svg+xml": "svg",
  "image/png": "png",
  "image/jpeg": "jpg jpeg",
  "image/gif": "gif",
  "image/webp": "webp",
  "image/avif": "avif",
  "image/bmp": "bmp",
  "image/x-icon": "ico",
  "font/woff": "woff",
  "font/woff2": "woff2",
  "font/ttf": "ttf",
  "font/otf": "otf",
  "audio/mpeg": "mp3",
  "audio/mp4": "m4a",
  "audio/wav": "wav",
  "audio/ogg": "ogg oga opus",
  "audio/flac": "flac",
  "video/mp4": "mp4",
  "video/webm": "webm",
  "video/ogg": "ogv",
  "video/quicktime": "mov",
  "model/gltf+json": "gltf",
  "model/gltf-binary": "glb",
};

/** @param {string} file */
export function mediaType(file) {
  const extension = path.extname(file).slice(1).toLowerCase();
  const [type] = Object.entries(EXTENSIONS).find(([, names]) => names.split(" ").includes(extension)) ?? [];
  return type?.startsWith("text/") ? `${type}; charset=utf-8` : (type ?? "application/octet-stream");
}
