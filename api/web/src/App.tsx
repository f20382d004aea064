import { usePrefetchQuery, useQuery } from "@tanstack/react-query";
import { ErrorBoundary } from "react-error-boundary";
import { Route, Switch } from "wouter";
import { SignIn } from "./account/SignIn";
import { meQuery, modelsQuery } from "./api/queries";
import { Home } from "./home/Home";
import { ModelsDialog } from "./models/ModelsDialog";
import { Crashed, NotFound } from "./ui/DeadEnds";
import { WorkspacePage } from "./workspace/WorkspacePage";

export function App() {
  const me = useQuery(meQuery);
  return (
    <div className="h-dvh">
      <ErrorBoundary FallbackComponent={Crashed}>
        {/* Signed in until the server says otherwise, so that a page's requests needn't wait for this one. */}
        {me.data === null ? <SignIn /> : <SignedIn />}
      </ErrorBoundary>
    </div>
  );
}

function SignedIn() {
  usePrefetchQuery(modelsQuery);
  return (
    <>
      <Switch>
        <Route path="/" component={Home} />
        <Route path="/projects/:id/:branch?">
          {({ id, branch }) => <WorkspacePage key={`${id}/${branch}`} projectId={id} branchId={branch} />}
        </Route>
        <Route>
          <NotFound what="page" />
        </Route>
      </Switch>
      <ModelsDialog />
    </>
  );
}
