// Fields that password managers recognise.

import { Field } from "./Field";

interface Props {
  label: string;
  hint?: string;
  value: string;
  onChange: (value: string) => void;
}

export function EmailField({ onChange, ...field }: Omit<Props, "label">) {
  return (
    <Field
      {...field}
      label="Email"
      type="email"
      autoComplete="username"
      required
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export function PasswordField({ onChange, ...field }: Props) {
  return (
    <Field
      {...field}
      type="password"
      autoComplete="current-password"
      required
      onChange={(event) => onChange(event.target.value)}
    />
  );
}

export function NewPasswordField({ onChange, ...field }: Omit<Props, "hint">) {
  return (
    <Field
      {...field}
      type="password"
      autoComplete="new-password"
      hint="At least 8 characters."
      required
      onChange={(event) => onChange(event.target.value)}
    />
  );
}
