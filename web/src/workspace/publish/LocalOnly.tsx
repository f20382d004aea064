import { useMe } from "@/api/queries";
import { CopyField } from "@/ui/CopyField";
import { Disclosure } from "@/ui/Disclosure";

const UNKNOWN_ADDRESS = "NETWORK_ADDRESS";

const restartCommand = (address: string) =>
  `SIESTA_PREVIEW_URL=http://${address} SIESTA_PREVIEW_PORTS=7900-7919 siesta up --host 0.0.0.0`;

/** Leads from a link that nobody else can open to one that they can. */
export function LocalOnly({ networkAddress }: { networkAddress: string | null }) {
  const isAdmin = useMe()?.admin === true;
  return (
    <div className="rounded-lg bg-warn-wash p-1 text-small">
      <p className="px-2 pt-1 font-medium text-warn">
        This link works only on this computer. If you send it to someone, it will not open for them.
      </p>
      <Disclosure summary={<span className="font-medium text-ink">Get a link that works for others</span>}>
        {isAdmin ? (
          <Ways networkAddress={networkAddress} />
        ) : (
          <p>
            Ask the operator, who runs Siesta, to open it to your network or to the internet. Its guide{" "}
            <code>docs/server.md</code> says how. The new link then appears here.
          </p>
        )}
      </Disclosure>
    </div>
  );
}

function Ways({ networkAddress }: { networkAddress: string | null }) {
  return (
    <>
      <h3 className="font-semibold">For people on the same network, such as your Wi-Fi</h3>
      <p>
        Stop Siesta, and start it again with this command in its terminal. The new link then appears here. Others on the
        network will also reach Siesta’s sign-in page, and nothing is encrypted, so use a network that you trust.
      </p>
      <CopyField label="Command" value={restartCommand(networkAddress ?? UNKNOWN_ADDRESS)} />
      {!networkAddress && (
        <p>
          Siesta could not find this computer on a network. Put its IP address in place of{" "}
          <code>{UNKNOWN_ADDRESS}</code>.
        </p>
      )}
      <h3 className="pt-1 font-semibold">For anyone on the internet</h3>
      <p>
        Siesta has to run on a computer that the internet can reach, under a domain of yours. Siesta’s guide{" "}
        <code>docs/server.md</code> has the steps.
      </p>
    </>
  );
}
