import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { siestaBinary } from "./binaries";
import { withSiesta, type Siesta } from "./Siesta";
import { inheritedSettings, makeDataFolder, SiestaProcess, type Settings } from "./SiestaProcess";

const execute = promisify(execFile);

interface Addresses {
  databaseUrl: string;
  temporalAddress: string;
  temporalUi: string;
}

/** One Postgres and one Temporal for many Siestas, since these two are most of what a start costs. */
export class Services {
  #started = 0;

  constructor(
    private readonly addresses: Addresses,
    private readonly programs: string,
  ) {}

  /** Runs a `siesta up` that has a database, a task queue and a data folder of its own. */
  async withSiesta(run: (siesta: Siesta) => Promise<void>, settings: Settings = {}, port = 0) {
    const { databaseUrl, temporalAddress, temporalUi } = this.addresses;
    const name = `siesta_${++this.#started}`;
    const ownDatabase = new URL(databaseUrl);
    const { hostname, port: databasePort, username, password } = ownDatabase;
    const env = { PGHOST: hostname, PGPORT: databasePort, PGUSER: username, PGPASSWORD: password };
    await execute(join(this.programs, "createdb"), [name], { env });
    ownDatabase.pathname = name;
    const outside = {
      SIESTA_DATABASE_URL: ownDatabase.href,
      TEMPORAL_ADDRESS: temporalAddress,
      SIESTA_TEMPORAL_UI: temporalUi,
      SIESTA_TASK_QUEUE: name,
    };
    await withSiesta(run, { ...outside, ...settings }, port);
  }
}

export async function withServices(run: (services: Services) => Promise<void>) {
  await using folder = await makeDataFolder();
  const setup = await execute(siestaBinary(), ["setup", "--data-dir", folder.path], { env: inheritedSettings() });
  await using services = new SiestaProcess(["services"], folder.path, {});
  await run(new Services(await services.ready<Addresses>("SIESTA_TEMPORAL_UI"), setup.stdout.trim()));
}
