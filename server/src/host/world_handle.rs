//! Asks things of a running world, and waits for its answers.

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{oneshot, watch};
use zonecast_protocol::EntityId;
use zonecast_protocol::saved::Record;
use zonecast_world::actors::WorldCommand;
use zonecast_world::{World, WorldInput};

use super::resources::Resources;
use super::run_monitor::RunMonitor;
use super::world_run::{SaveTarget, WorldRun};

const STOPPED: &str = "the world is stopping";
const OUT_OF_CLUSTER: &str = "the world is out of its cluster, and is waiting for the store";

/// Points at the latest run of the world.
#[derive(Clone, Default)]
pub(crate) struct WorldHandle(watch::Sender<Option<Arc<WorldRun>>>);

impl WorldHandle {
    /// Starts `world` ticking, as the current run.
    pub fn start_run(
        &self,
        resources: &Resources,
        world: World,
        saving: SaveTarget,
    ) -> (Arc<WorldRun>, RunMonitor) {
        let is_rejoin = self.0.borrow().is_some();
        let (run, monitor) = WorldRun::start(resources, world, saving, is_rejoin);
        let run = Arc::new(run);
        self.0.send_replace(Some(run.clone()));
        (run, monitor)
    }

    pub fn current_run(&self) -> Result<Arc<WorldRun>> {
        self.0.borrow().clone().filter(|run| !run.ended.is_cancelled()).context(OUT_OF_CLUSTER)
    }

    /// Waits until there is a current run.
    pub async fn wait_for_run(&self) -> Arc<WorldRun> {
        let mut runs = self.0.subscribe();
        loop {
            match self.current_run() {
                Ok(run) => return run,
                Err(_) => _ = runs.changed().await,
            }
        }
    }

    /// Runs `read` on the world's thread, so it should be quick.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&World) -> T + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        self.current_run()?.query(|world| _ = answer.send(read(world)));
        answered.await.context(STOPPED)
    }

    /// An entity that is in the world, with its unsaved fields too.
    pub async fn inspect(&self, id: EntityId) -> Result<Option<Record>> {
        let (answer, answered) = oneshot::channel();
        self.current_run()?.dispatcher.world.do_send(WorldCommand::Inspect(id, answer));
        answered.await.context(STOPPED)
    }

    /// Gives the world an input, and waits until its result is on disk.
    pub async fn submit(&self, input: WorldInput) -> Result<()> {
        let (saved, is_saved) = oneshot::channel();
        self.current_run()?.dispatcher.world.do_send(WorldCommand::Submit(input, saved));
        is_saved.await.context(STOPPED)
    }
}
