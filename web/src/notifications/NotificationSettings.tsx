import { useMutation, useQuery } from "@tanstack/react-query";
import { BellRing, Mail } from "lucide-react";
import { useState, type ReactNode } from "react";
import type { Channel } from "@/api/generated";
import { channelsQuery, refreshChannels, useMe } from "@/api/queries";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Checkbox } from "@/ui/Checkbox";
import { CopyField } from "@/ui/CopyField";
import { Field, FormError } from "@/ui/Field";
import { InlineForm } from "@/ui/Form";
import { Unloaded } from "@/ui/Placeholder";
import { Rows } from "@/ui/Section";
import { ChannelRow } from "./ChannelRow";
import { turnInTabOff, turnInTabOn, useInTab } from "./inTab";
import { pushObstacle, turnPushOn, usePushChannelId } from "./push";

export const WHEN_NOTIFIED =
  "Hear when your work is done or needs you, or your live app is in trouble. Nothing is sent about what you are watching.";

export function NotificationSettings() {
  const list = useQuery(channelsQuery);
  const ownId = usePushChannelId();
  if (!list.data) return <Unloaded query={list} />;
  const { channels, pushKey, sendsMail } = list.data;
  return (
    <div className="space-y-5">
      <Rows>
        {channels.map((channel) => (
          <ChannelRow key={channel.channelId} channel={channel} isThisBrowser={channel.channelId === ownId} />
        ))}
      </Rows>
      {!channels.some(({ channelId }) => channelId === ownId) && <AddBrowser pushKey={pushKey} />}
      <AddMail channels={channels} sendsMail={sendsMail} />
      <AddWebhook channels={channels} />
    </div>
  );
}

function Way({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="space-y-2">
      <h3 className="font-medium">{title}</h3>
      {children}
    </div>
  );
}

const Note = ({ children }: { children: ReactNode }) => <p className="text-small text-muted">{children}</p>;

const useAddChannel = () =>
  useMutation({
    mutationFn: api.addChannel,
    meta: { showsOwnError: true },
    // A webhook's secret has no business in a cache.
    gcTime: 0,
    onSuccess: refreshChannels,
  });

function AddBrowser({ pushKey }: { pushKey: string }) {
  const inTab = useInTab();
  const turnOn = useMutation({ mutationFn: turnPushOn, meta: { showsOwnError: true }, onSettled: refreshChannels });
  const obstacle = pushObstacle();
  return (
    <Way title="In this browser">
      {obstacle ? (
        <Note>{obstacle}</Note>
      ) : (
        <>
          <Button icon={BellRing} busy={turnOn.isPending} onClick={() => turnOn.mutate(pushKey)}>
            Notify me, even when Siesta is closed
          </Button>
          <FormError message={turnOn.error?.message} />
        </>
      )}
      {inTab.supported && Notification.permission !== "denied" && (
        <div className="pt-1">
          <Checkbox
            label="Notify me while Siesta is open"
            hint="Only while the project is open in a tab that you are not looking at."
            checked={inTab.on}
            onChange={(wanted) => (wanted ? turnInTabOn() : turnInTabOff())}
          />
        </div>
      )}
    </Way>
  );
}

function AddMail({ channels, sendsMail }: { channels: readonly Channel[]; sendsMail: boolean }) {
  const me = useMe();
  const [address, setAddress] = useState("");
  const add = useAddChannel();
  if (!sendsMail)
    return (
      <Way title="By email">
        <Note>This Siesta has no mail server, so it cannot send email.</Note>
      </Way>
    );
  if (me?.operator)
    return (
      <InlineForm
        action="Add email"
        error={add.error?.message}
        busy={add.isPending}
        onSubmit={() => add.mutate({ kind: "mail", address: address.trim() }, { onSuccess: () => setAddress("") })}
      >
        <Field
          label="By email"
          type="email"
          placeholder={me.email ?? "you@example.com"}
          required
          value={address}
          onChange={(event) => setAddress(event.target.value)}
        />
      </InlineForm>
    );
  if (channels.some(({ kind }) => kind === "mail")) return null;
  return (
    <Way title="By email">
      <Button icon={Mail} busy={add.isPending} onClick={() => add.mutate({ kind: "mail" })} className="max-w-full">
        <span className="truncate">Email me at {me?.email}</span>
      </Button>
      <FormError message={add.error?.message} />
    </Way>
  );
}

function AddWebhook({ channels }: { channels: readonly Channel[] }) {
  const [address, setAddress] = useState("");
  const add = useAddChannel();
  const secret = channels.some(({ channelId }) => channelId === add.data?.channelId) && add.data?.secret;
  return (
    <div className="space-y-2">
      <InlineForm
        action="Add webhook"
        error={add.error?.message}
        busy={add.isPending}
        onSubmit={() => add.mutate({ kind: "webhook", address: address.trim() }, { onSuccess: () => setAddress("") })}
      >
        <Field
          label="Webhook address"
          type="url"
          placeholder="https://"
          required
          value={address}
          onChange={(event) => setAddress(event.target.value)}
        />
      </InlineForm>
      {secret ? (
        <div className="space-y-1.5 rounded-xl bg-well p-3">
          <CopyField label="Signing secret" value={secret} />
          <Note>
            Copy it now, as the list does not show it. With it, the other service can check that a message came from
            Siesta.
          </Note>
        </div>
      ) : (
        <Note>For another service that gives you an address to send messages to.</Note>
      )}
    </div>
  );
}
