import { Route } from "react-router";
import { AppShell, SignedIn } from "@/account";
import { Attendees } from "./Attendees";
import { Classes } from "./Classes";

export default function App() {
  return (
    <AppShell title="Studio" links={[{ to: "/", label: "Classes" }]}>
      <Route element={<SignedIn />}>
        <Route path="/" element={<Classes />} />
      </Route>
      <Route element={<SignedIn roles={["staff"]} />}>
        <Route path="/classes/:id" element={<Attendees />} />
      </Route>
    </AppShell>
  );
}
