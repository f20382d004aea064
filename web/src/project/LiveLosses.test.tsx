import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Router } from "wouter";
import type { LiveApp } from "@/api/generated";
import { LiveLosses } from "./LiveLosses";

const html = (dataBytes: number, dataFiles: number) =>
  renderToStaticMarkup(
    <Router ssrPath="/">
      <LiveLosses url={null} app={{ dataBytes, dataFiles } as LiveApp} dataHref="/data" onLeave={() => {}} />
    </Router>,
  );

test("data that has not been measured yet is not called empty", () => {
  expect(html(0, 0)).toContain("Everything that visitors saved in it is deleted.");
  expect(html(1_240_000, 3)).toMatch(/is deleted: 1\.2 MB in 3 files\./);
});
