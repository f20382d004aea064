//! The agent sees and uses its app.

use crate::harness::*;

const APP: &str = r#"import { useState } from "react";
export default function App() {
  const [name, setName] = useState(localStorage.getItem("name") ?? "nobody");
  function join() {
    localStorage.setItem("name", "a member");
    setName("a member");
  }
  const leave = () => JSON.parse("null").member;
  return <main><h1>Hello, {name}</h1><button onClick={join}>Join</button><button onClick={leave}>Leave</button></main>;
}
"#;
const TWO_VISITORS: &str = r#"browse <<'STEPS'
await page.getByRole("button", { name: "Join" }).click();
await expect(page.getByRole("heading")).toHaveText("Hello, a member");
const other = await visitor();
await other.getByRole("button", { name: "Leave" }).click();
STEPS"#;

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

fn pictures_in(request: &Value) -> usize {
    request["messages"].to_string().matches("data:image/").count()
}

#[tokio::test]
async fn the_agent_uses_its_app_as_two_visitors_and_is_shown_what_they_saw() -> Result<()> {
    with_up(&[], async |world| {
        let calls =
            [write("src/App.tsx", APP), run(TWO_VISITORS), read("/tmp/browse/1.jpg"), read("/tmp/logs/server.log")];
        world.model.will([
            Reply::calls(&calls),
            Reply::calls(&[run("sed -i 's/=> JSON.*/=> setName(\"nobody\");/' src/App.tsx")]),
        ]);
        world.model.will_do(&[run(DROP_CHECKS)]);
        let log = world.session.job("Do it").await?;
        assert_ended(&log, "verified");
        let results = results(&log);
        for part in [
            r#"heading "Hello, a member""#,
            r#"heading "Hello, nobody""#,
            "TypeError",
            "src/App.tsx:8",
            "/tmp/browse/1.jpg",
        ] {
            assert_has(results[1].1, part);
        }
        assert!(results[2].0 && results[3].0, "{results:?}");
        assert_has(&world.requests()[1]["messages"].to_string(), "data:image/jpeg;base64,/9j/");
        let id = log.all("tool.result", "picture")[2]["imageId"].as_str().unwrap();
        assert_eq!(world.session.get(&format!("/images/{id}")).await?.headers["content-type"], "image/jpeg");
        assert_lacks(&serde_json::to_string(&log.0)?, "/9j/");

        // It stays for one more turn, as other tool traffic does.
        for expected in [1, 0] {
            world.hears([Reply::done()]).await?;
            assert_eq!(pictures_in(world.requests().last().unwrap()), expected);
        }
        world.does(&vec![read("/tmp/browse/1.jpg"); 9]).await?;
        assert_eq!(pictures_in(world.requests().last().unwrap()), 2, "the eighth clears those before it");

        let look = || Reply::calls(&[read("/tmp/browse/2.jpg")]);
        let log = world.hears([Reply::error(400, "Images are not supported"), look(), look(), Reply::done()]).await?;
        assert_notice(&log, "no_vision");
        assert_eq!(log.all("model.result", "ok"), [false, true, true, true]);
        assert_eq!(world.requests().iter().rev().take(3).map(pictures_in).sum::<usize>(), 0);
        assert_has(&world.last_request(), "A picture: image/jpeg");
        world.hears([look(), Reply::done()]).await?;
        assert_eq!(pictures_in(world.requests().last().unwrap()), 1, "the next job tries again");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_project_from_before_flows_can_be_given_them() -> Result<()> {
    with_up(&[], async |world| {
        let strip = "npm uninstall @playwright/test; npm pkg delete scripts.e2e; rm playwright.config.ts";
        let log = world.does(&[run(DROP_CHECKS), run(strip), run("npm pkg set scripts.build='vite build'")]).await?;
        assert_has(&verdicts(&log)[0], "e2e:absent");
        let flow = r#"import { expect, test } from "@playwright/test";
test("It opens", async ({ page }) => {
  await page.goto("/");
  await expect(page.getByRole("heading")).toBeVisible();
});"#;
        let log = world.does(&[run("setup-flows"), write("e2e/opens.e2e.ts", flow), run("npm run -s e2e")]).await?;
        assert_has(results(&log)[2].1, "1 passed");
        assert_has(&verdicts(&log)[0], "e2e:passed");
        Ok(())
    })
    .await
}
