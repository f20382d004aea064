import { cssLanguage } from "@codemirror/lang-css";
import { htmlLanguage } from "@codemirror/lang-html";
import { jsxLanguage, tsxLanguage, typescriptLanguage } from "@codemirror/lang-javascript";
import { jsonLanguage } from "@codemirror/lang-json";
import type { Language } from "@codemirror/language";
import "@/styles/code.css";

const LANGUAGES: [RegExp, Language][] = [
  [/\.tsx$/, tsxLanguage],
  [/\.[cm]?ts$/, typescriptLanguage],
  [/\.[cm]?jsx?$/, jsxLanguage],
  [/\.css$/, cssLanguage],
  [/\.(html|svg)$/, htmlLanguage],
  [/\.json$/, jsonLanguage],
];

export const languageOf = (path: string) => LANGUAGES.find(([pattern]) => pattern.test(path))?.[1];
