import { useMutation } from "@tanstack/react-query";
import { clsx } from "clsx";
import { BellRing, Mail, Trash2, Webhook } from "lucide-react";
import type { Channel } from "@/api/generated";
import { channelsQuery, queryClient, refreshChannels } from "@/api/queries";
import { api } from "@/api/routes";
import { formatAgo } from "@/lib/format";
import { Button, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { turnPushOff } from "./push";

const ICONS = { push: BellRing, mail: Mail, webhook: Webhook };
const POLL_INTERVAL_MS = 500;
const MAX_POLLS = 30;

/** The server sends it in the background, and only the channel's row says what came of it. */
async function sendTest(before: Channel) {
  await api.testChannel(before.channelId);
  for (let poll = 0; poll < MAX_POLLS; poll++) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    const { channels } = await queryClient.fetchQuery(channelsQuery);
    const now = channels.find(({ channelId }) => channelId === before.channelId);
    if (now?.deliveredAt !== before.deliveredAt || now.failure !== before.failure) return "settled";
  }
  return "unanswered";
}

function describe({ failure, deliveredAt, createdAt }: Channel): string {
  if (failure) return `The last message did not arrive. ${failure}`;
  return deliveredAt ? `Last sent ${formatAgo(deliveredAt)}` : `Added ${formatAgo(createdAt)}. Nothing sent yet.`;
}

function describeRemoval({ kind }: Channel, name: string): string {
  const secret = kind === "webhook" ? " If you add it again, it gets a new signing secret." : "";
  return `${name} is sent nothing more.${secret}`;
}

export function ChannelRow({ channel, isThisBrowser }: { channel: Channel; isThisBrowser: boolean }) {
  const { channelId, kind, label, failure } = channel;
  const test = useMutation({ mutationFn: sendTest });
  const remove = () => (isThisBrowser ? turnPushOff() : api.removeChannel(channelId)).finally(refreshChannels);
  const Icon = ICONS[kind];
  const browser = isThisBrowser ? "This browser" : `Another browser (${label})`;
  const name = kind === "push" ? browser : label;

  let state = describe(channel);
  if (test.isPending) state = "Sending a test…";
  if (test.data === "unanswered" && !failure && test.variables.deliveredAt === channel.deliveredAt)
    state = "The test has not arrived yet.";
  return (
    <li className="flex items-center gap-1 py-2 pr-2 pl-3">
      <Icon className="mr-2 text-muted" />
      <div className="min-w-0 flex-1 wrap-anywhere">
        <p className="font-medium">{name}</p>
        <output className={clsx("block text-xs", failure && !test.isPending ? "text-bad" : "text-muted")}>
          {state}
        </output>
      </div>
      <Button look="quiet" aria-label={`Test ${name}`} busy={test.isPending} onClick={() => test.mutate(channel)}>
        Test
      </Button>
      <Confirm
        title="Stop these notifications?"
        description={describeRemoval(channel, name)}
        action="Remove"
        onConfirm={remove}
      >
        {(ask) => <IconButton label={`Remove ${name}`} icon={Trash2} onClick={ask} />}
      </Confirm>
    </li>
  );
}
