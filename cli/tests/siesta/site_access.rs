//! A site's name, its domain, and who may open it.

use crate::{harness::*, live_apps::notes_app};

#[tokio::test]
async fn a_name_and_a_domain_open_a_site_only_as_far_as_its_owner_says() -> Result<()> {
    with_up(&[NO_BROWSER, INVITE], async |world| {
        let (api, app) = (&world.stack.api, notes_app(world).await?);
        let change = async |changes| app.owner(Method::PATCH, "/site/settings", changes).await;
        let at = |host: &str| LiveApp { url: format!("http://{host}/"), ..app.clone() };
        let (named, own) = (at("yoga.localhost"), at("classes.xn--exmple-cua.test"));
        let may_have_a_certificate =
            async || anyhow::Ok(api.get("/api/domains/served?domain=classes.xn--exmple-cua.test").await?.status);

        let settings = change(json!({"name": " Yoga ", "domain": "https://Classes.Exämple.test/"})).await?.ok()?;
        assert_eq!((&settings["url"], &settings["isLocal"]), (&json!(app.url), &json!(true)));
        assert_eq!(
            [named.get("/").await?.status, own.get("/").await?.status, may_have_a_certificate().await?],
            [404; 3]
        );
        let url = world.siesta(&["site", &world.session.id, "--access", "public"]).await?;
        assert_has(&url, "http://classes.xn--exmple-cua.test:");
        assert_eq!(world.session.log().await?.last_text("site.published", "url"), url.trim());
        for open in [&app, &named, &own] {
            assert_has(&open.get("/").await?.text, "Version 1");
        }
        assert_eq!(may_have_a_certificate().await?, 204);
        let is_told = || async { (own.get("/env/APP_URL").await.unwrap().text + "/" == url.trim()).then_some(()) };
        eventually("its new address", is_told).await?;

        assert_problem(&change(json!({"access": "password"})).await?, 400, "invalid_site", "Choose a password");
        let mut stream = named.request(Method::GET, "/events").send().await?;
        change(json!({"access": "password", "password": "open sesame & more"})).await?.ok()?;
        while let Ok(Some(_)) = stream.chunk().await {}
        assert_eq!([app.get("/notes").await?.status, named.post("/notes", "no").await?.status], [401; 2]);
        assert_has(&named.post("/", "siesta-password=guess").await?.text, "not the password");
        let entered = named.post("//elsewhere.test/a?b", "siesta-password=open+sesame+%26+more").await?;
        assert_eq!((entered.status, entered.headers["location"].to_str()?), (303, "/elsewhere.test/a?b"));
        let cookie = entered.headers["set-cookie"].to_str()?.split(';').next().unwrap();
        let visit = || Answer::to(named.request(Method::GET, "/headers").header("cookie", cookie));
        assert_eq!(visit().await?.ok()?["cookie"], Value::Null);
        change(json!({"password": "another one"})).await?.ok()?;
        assert_eq!(visit().await?.status, 401);
        for _ in 0..20 {
            named.post("/", "siesta-password=guess").await?;
        }
        assert_eq!(named.post("/", "siesta-password=another+one").await?.status, 429);

        let theirs =
            LiveApp { session: api.invite("other@example.test").await?.create_project().await?, ..app.clone() };
        let they_ask = async |changes| theirs.owner(Method::PATCH, "/site/settings", changes).await;
        assert_problem(&they_ask(json!({"name": "yoga"})).await?, 409, "address_taken", "Another app");
        assert_problem(
            &they_ask(json!({"domain": "siesta.example.test"})).await?,
            400,
            "invalid_site",
            "SIESTA_PUBLIC_URL",
        );
        for bad in [
            json!({"name": "siesta"}),
            json!({"name": "a.b"}),
            json!({"domain": "x.localhost"}),
            json!({"domain": "10.0.0.1"}),
        ] {
            assert_problem(&change(bad).await?, 400, "invalid_site", "");
        }
        Ok(())
    })
    .await
}
