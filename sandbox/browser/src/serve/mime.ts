// The media types that a browser acts on.

import path from "node:path";

const EXTENSIONS: Record<string, string[]> = {
  "application/json": ["json", "map"],
  "application/manifest+json": ["webmanifest"],
  "application/pdf": ["pdf"],
  "application/wasm": ["wasm"],
  "application/xhtml+xml": ["xhtml"],
  "audio/aac": ["aac"],
  "audio/flac": ["flac"],
  "audio/mp4": ["m4a"],
  "audio/mpeg": ["mp3"],
  "audio/ogg": ["ogg", "oga", "opus"],
  "audio/wav": ["wav"],
  "font/otf": ["otf"],
  "font/ttf": ["ttf"],
  "font/woff": ["woff"],
  "font/woff2": ["woff2"],
  "image/avif": ["avif"],
  "image/bmp": ["bmp"],
  "image/gif": ["gif"],
  "image/jpeg": ["jpg", "jpeg"],
  "image/png": ["png"],
  "image/svg+xml": ["svg"],
  "image/webp": ["webp"],
  "image/x-icon": ["ico"],
  "text/calendar": ["ics"],
  "text/css": ["css"],
  "text/csv": ["csv"],
  "text/html": ["html", "htm"],
  "text/javascript": ["js", "mjs"],
  "text/markdown": ["md"],
  "text/plain": ["txt"],
  "text/vtt": ["vtt"],
  "text/xml": ["xml"],
  "video/mp4": ["mp4"],
  "video/quicktime": ["mov"],
  "video/webm": ["webm"],
};

export function contentTypeOf(file: string): string {
  const extension = path.extname(file).slice(1).toLowerCase();
  const type = Object.keys(EXTENSIONS).find((candidate) => EXTENSIONS[candidate]?.includes(extension));
  if (!type) return "application/octet-stream";
  return type.startsWith("text/") ? `${type}; charset=utf-8` : type;
}
