import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { MailText } from "./MailText";

const html = (text: string) => renderToStaticMarkup(<MailText text={text} ownOrigin="http://siesta.test" />);

test("HTML in a mail is shown as text", () => {
  expect(html("<b>Hello</b>")).toContain("&lt;b&gt;Hello&lt;/b&gt;");
});

test("a link leaves out the punctuation around it", () => {
  expect(html("Reset it (https://app.test/reset?t=a-1).")).toMatch(
    /href="https:\/\/app.test\/reset\?t=a-1".*<\/a>\)\./,
  );
});

test("only web addresses that leave Siesta are links", () => {
  expect(html("javascript:void(0) http://siesta.test/signin?token=x http://[broken")).not.toContain("<a");
});
