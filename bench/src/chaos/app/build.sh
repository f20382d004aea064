# Makes a site of the notes, with an index that names each. The pause leaves time for a fault in a half-made build.
set -e
test ! -e broken
rm -rf dist
mkdir dist
echo '<!doctype html><title>Notes</title><pre>' >dist/index.html
sleep 0.8
cp -r notes dist
ls notes/* >>dist/index.html
echo '</pre>' >>dist/index.html
