export { Badge } from "./Badge";
export { Button } from "./Button";
export { Card } from "./Card";
export { Checkbox } from "./Checkbox";
export { Dialog } from "./Dialog";
export { EmptyState } from "./EmptyState";
export { Field, Input, Label, Select, Textarea } from "./Field";
export { SegmentedControl } from "./SegmentedControl";
