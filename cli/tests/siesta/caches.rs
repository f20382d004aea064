//! What a long life leaves in the processes' caches and in the object store.

use rand::Rng;

use crate::{
    harness::*,
    imports::{finished, import, zip_of},
};

/// How many processes have a copy of the project's history.
fn copies(world: &World) -> usize {
    let folders = walkdir::WalkDir::new(world.stack.data().join("scratch")).max_depth(3).into_iter().flatten();
    folders.filter(|folder| folder.file_name().to_string_lossy().starts_with(&world.session.project)).count()
}

#[tokio::test]
async fn a_deleted_projects_source_leaves_every_process() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        world.hears([Reply::done()]).await?;
        let (_process, second) = world.second_api().await?;
        // The first reads too, as it may have dropped the copy that it made before the project had a row.
        for api in [&world.stack.api, &second] {
            assert_eq!(api.get(&world.session.path("/file?path=index.html")).await?.status, 200);
        }
        assert_eq!(copies(world), 3);
        let project = format!("/api/projects/{}", world.session.project);
        assert_eq!(Answer::to(world.stack.api.request(Method::DELETE, &project)).await?.status, 204);
        until("every copy to go", || copies(world) == 0).await
    })
    .await
}

#[tokio::test]
async fn a_project_keeps_no_more_than_two_screenshots() -> Result<()> {
    with_up(&[], async |world| {
        for page in 0..3 {
            let page = write("index.html", &format!("<h1>Page {page}</h1>"));
            assert_ended(&world.does(&[run(DROP_PACKAGES), page]).await?, "verified");
        }
        let project = &world.session.project;
        let folder = world.stack.data().join(format!("objects/projects/{project}/screenshots"));
        assert_eq!(std::fs::read_dir(folder)?.count(), 2);
        assert_eq!(world.stack.api.get(&format!("/api/projects/{project}/screenshot")).await?.status, 200);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_import_of_several_parts_reaches_another_process_whole_through_s3() -> Result<()> {
    let (mut stack, model) = stack_with_model(&[NO_BROWSER]).await?;
    let _s3 = siesta_testkit::s3::start(&mut stack).await?;
    stack.start_roles(1).await?;
    let test = async |world: &mut World| {
        let mut halves = [vec![0; 9 << 20], vec![0; 9 << 20]];
        halves.iter_mut().for_each(|half| rand::rng().fill_bytes(half));
        let zip = zip_of(&[("index.html", b"<h1>Album</h1>"), ("a.bin", &halves[0]), ("b.bin", &halves[1])])?;
        let (session, log) = finished(world, import(world, zip).await?).await?;
        assert_ended(&log, "verified");
        let served = world.stack.api.preview(&session.preview_url().await?, "/b.bin").send().await?.bytes().await?;
        assert!(served == halves[1]);
        Ok(())
    };
    World::run(stack, model, test).await.map(drop)
}
