import { Route } from "react-router";
import { AppShell, SignedIn, useUser } from "@/account";

export default function App() {
  return (
    <AppShell title="App" links={[]}>
      <Route element={<SignedIn />}>
        <Route path="/" element={<Home />} />
      </Route>
    </AppShell>
  );
}

function Home() {
  const user = useUser();
  return <h1 className="text-2xl font-semibold tracking-tight">Welcome, {user?.name}</h1>;
}
