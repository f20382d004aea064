export default function App() {
  return (
    <main className="grid min-h-dvh place-content-center justify-items-center gap-2 p-6 text-center">
      <div aria-hidden className="mb-4 grid size-14 place-items-center rounded-2xl bg-primary-soft">
        <div className="size-5 rounded-full border-[3px] border-primary" />
      </div>
      <h1 className="text-xl font-semibold tracking-tight">Your app will appear here</h1>
      <p className="text-muted-foreground">This page updates as it takes shape.</p>
    </main>
  );
}
