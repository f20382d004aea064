FROM node:24-slim
WORKDIR /app
RUN chown node /app
USER node
COPY --chown=node package.json package-lock.json .npmrc ./
RUN npm ci
COPY --chown=node . .
RUN npm run build
ENV PORT=3000 HOST=0.0.0.0
EXPOSE 3000
CMD ["npm", "start"]
