import type { ReactNode } from "react";
import { Link } from "wouter";
import { placeHref, type Place } from "./place";

export function PlaceLink({
  to,
  className = "link",
  children,
}: {
  to: Place;
  className?: string;
  children: ReactNode;
}) {
  return (
    <Link href={placeHref(to)} className={className}>
      {children}
    </Link>
  );
}
